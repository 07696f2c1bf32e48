"""Each known change is named, alone, and the fix that the report prints restores parity."""

import contextlib
import re
import textwrap

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._compare.causes import RULES
from legacy_grads._proof import live

from . import trainings
from .conftest import SPECS, Pool, cause_ids, side, spec

pytestmark = pytest.mark.slow

HERE, IN_LOSS = ("here", "forward"), ("loss", "forward")
IN_THE_MODEL = {
    "gru": ("latest", HERE),
    "hard_sigmoid": ("latest", HERE),
    "frozen_batch_norm": ("latest", HERE),
    "masked_batch_norm": ("latest", HERE),
    "mask_dropped": ("latest", HERE),
    "masked_outputs": ("tf2.15", HERE),
    "time_distributed_batch_norm": ("latest", HERE),
    "training_argument_leaks": ("latest", HERE),
    "merged_masks": ("latest", IN_LOSS),
    "frozen_regularizer": ("latest", IN_LOSS),
    "image_resize": ("latest", HERE),
    "trainable_after_compile": ("latest", ("here", "backward")),
    "class_and_sample_weights": ("tf2.15", IN_LOSS),
    "activity_regularizer": ("latest", IN_LOSS),
    "activity_regularizer_dropped": ("latest", IN_LOSS),
    "saturated_softmax": ("latest", IN_LOSS),
    "saturated_sparse": ("latest", IN_LOSS),
    "saturated_sigmoid": ("latest", IN_LOSS),
    "sigmoid_with_categorical_loss": ("latest", IN_LOSS),
    "softmax_with_binary_loss": ("latest", IN_LOSS),
    "unnormalised_labels": ("latest", ("loss", "backward")),
    "cosine_sign": ("latest", IN_LOSS),
    "hinge_labels": ("latest", IN_LOSS),
    "labels_as_a_column": ("latest", IN_LOSS),
    "convolution_arguments": ("latest", HERE),
    "convolution_before_dense": ("latest", HERE),
    "resnet50": ("latest", ("bn_conv1", "forward")),
    "masked_relu": ("latest", HERE),
    "masks_passed_on": ("latest", HERE),
    "masked_softmax": ("latest", HERE),
    "l1_l2_defaults": ("latest", IN_LOSS),
    "huber_mean": ("latest", IN_LOSS),
    "probabilities_as_logits": ("latest", IN_LOSS),
    "lambda_output_shape": ("latest", IN_LOSS),
    "batch_dot": ("latest", HERE),
    "fused_epsilon": ("latest", HERE),
}
OLD = {"masks_passed_on": "tf2.15"}  # for what TF 1.15 lacks
IDS = {
    "gru": ["recurrent_activation", "reset_after"],
    "saturated_sparse": ["saturated_softmax"],
    "convolution_before_dense": ["convolution_arguments"],
}
PINNED = [
    *("gru", "hard_sigmoid", "image_resize", "mask_dropped", "masked_outputs", "zero_sample_weights", "hinge_labels"),
    *("saturated_softmax", "saturated_sparse", "saturated_sigmoid", "unnormalised_labels"),
    *("sigmoid_with_categorical_loss", "softmax_with_binary_loss", "frozen_batch_norm", "time_distributed_batch_norm"),
    *("labels_as_a_column", "convolution_arguments", "l1_l2_defaults", "batch_dot", "fused_epsilon"),
]
MASK = np.array([[1, 1, 0, 0, 0, 0], [1] * 6] * 8, "float32")
IN_THE_WEIGHTS = [
    ("zero_sample_weights", "tf1.15", "latest", np.tile([0.0, 2.0, 1.0, 1.0], 4)),
    ("zero_sample_weights", "latest", "tf1.15", np.tile([0.0, 2.0, 1.0, 1.0], 4)),
    ("masked_loss_count", "tf2.2", "latest", MASK),
    ("masked_loss_count", "tf1.15", "tf2.2", MASK),
]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.thorough] * (name == "resnet50")) for name in IN_THE_MODEL]
)
def test_an_edit_to_the_model(name, parity, tmp_path):
    new, first = IN_THE_MODEL[name]
    old = OLD.get(name, "tf1.15")
    report = parity(f"changes:{name}", old, new)
    assert (report.ok, report.first_difference, cause_ids(report)) == (False, first, IDS.get(name, [name])), report
    fixed = tmp_path / "fixed.py"
    fixed.write_text(
        f"import sys\nsys.path.append({str(SPECS)!r})\nimport changes\n"
        f"def build(): return changes.with_fixes({name!r}, {[cause.fix for cause in report.causes]!r})\n"
    )
    after = parity(f"changes:{name}", old, new, new_model=f"{fixed}:build")
    assert after.ok, after


@pytest.mark.parametrize(("name", "old", "new", "given"), IN_THE_WEIGHTS)
def test_an_edit_to_the_sample_weights(name, old, new, given, warm, tmp_path):
    model, path = spec(f"changes:{name}"), tmp_path / "old.npz"
    lg.record(model, path=path, on=side(old))
    report = lg.verify(model, path, on=side(new))
    assert (report.ok, report.first_difference, cause_ids(report)) == (False, IN_LOSS, [name]), report
    fix = {"np": np}
    exec(textwrap.dedent(report.causes[0].fix.partition("\n\n")[2]), fix)
    after = lg.verify(model, path, on=side(new), sample_weight=fix["old_weights"](given))
    assert after.ok, after


@pytest.fixture(scope="module")
def pool_for_pins():
    """A pin may import the backend, which patches its worker's Keras for good."""
    pool = Pool()
    yield pool
    pool.close()


@pytest.mark.parametrize("name", PINNED)
def test_the_pin_that_the_fix_names(name, parity, pool_for_pins, monkeypatch, tmp_path):
    report = parity(f"changes:{name}", new=IN_THE_MODEL.get(name, ["latest"])[0])
    assert (report.ok, cause_ids(report)) == (False, IDS.get(name, [name])), report
    quoted = [re.findall("`(.*?)`", cause.fix) for cause in report.causes]
    assert all(quoted), report
    fixed = tmp_path / "pinned_model.py"
    fixed.write_text(
        f"import sys\nsys.path.append({str(SPECS)!r})\nimport pins\n"
        f"def build(): return pins.with_pins({name!r}, {quoted!r})\n"
    )
    monkeypatch.setattr(live, "Pool", lambda: contextlib.nullcontext(pool_for_pins))
    after = parity(f"changes:{name}", new="latest", new_model=f"{fixed}:build")
    assert after.ok, after


def test_every_pin_has_a_case():
    tested = {each for name in PINNED for each in IDS.get(name, [name])}
    assert tested == {rule.change.id for rule in RULES if rule.pinned and not rule.in_step}
    assert {rule.change.id for rule in RULES if rule.change.pin and rule.in_model} - tested <= {
        *trainings.CASES,
        "masked_first_steps",  # its pin is K.rnn, which tests/backend has
    }


def test_every_change_has_a_case():
    tested = {each for name in IN_THE_MODEL for each in IDS.get(name, [name])} | {row[0] for row in IN_THE_WEIGHTS}
    assert tested | {"masked_first_steps"} == {rule.change.id for rule in RULES if rule.in_model}


def test_the_outputs_before_a_first_unmasked_step(parity, tmp_path):
    """Its fix changes the model, so both sides take it."""
    report = parity("changes:masked_first_steps", new="tf2.15")
    assert (report.first_difference, cause_ids(report)) == (HERE, ["masked_first_steps"]), report
    fixed = tmp_path / "fixed.py"
    fixed.write_text(
        f"import sys\nsys.path.append({str(SPECS)!r})\nimport changes\n"
        "def build(): return changes.masked_first_steps(fix=True)\n"
    )
    assert lg.parity(f"{fixed}:build", side("tf1.15"), side("tf2.15")).ok


def test_several_changes_at_once(parity):
    report = parity("faults:several_known")
    assert report.first_difference == ("inner/gate", "forward")
    assert cause_ids(report) == ["hard_sigmoid", "frozen_batch_norm", "zero_sample_weights", "activity_regularizer"]


@pytest.mark.thorough
@pytest.mark.parametrize(("old", "kind"), [("tf1.15", "gate"), ("tf2.15", "step")])
def test_recurrent_dropout_is_named_where_it_has_no_pin(old, kind):
    program = SPECS.parent / "programs/recurrent_dropout.py"
    report = lg.parity(program, side(old), side("latest"), args=[f"dropout_per_{kind}"], train_steps=1)
    assert [(cause.id, cause.layers) for cause in report.causes] == [(f"{kind}_dropout", ("LSTM 0",))], report
