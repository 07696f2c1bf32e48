"""What a file needs from its user, and what is refused or dropped."""

import base64
import json
import marshal
import shutil
import sys

import h5py
import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._loading.h5.bytecode import examine
from legacy_grads.errors import FileError

from . import custom_objects
from .recordings import FOLDER, ONLY_IN_TRAINING, Recording, assert_same_predictions, edited

pytestmark = [pytest.mark.loading, ONLY_IN_TRAINING]

CUSTOM = FOLDER / "keras224_custom.h5"


def without(f, *names):
    return {name: value for name, value in custom_objects.for_keras(f.keras).items() if name not in names}


def saved_function(path, layer):
    with h5py.File(str(path), "r") as file:
        layers = json.loads(file.attrs["model_config"])["config"]["layers"]
    return next(each["config"]["function"][0] for each in layers if each["name"] == layer)


def dumped(function):
    return base64.b64encode(marshal.dumps(function.__code__)).decode()


@pytest.mark.parametrize("name", ["Gate", "cube", "quartic_loss"])
def test_a_missing_object_is_named(f, name):
    with pytest.raises(FileError, match=f'custom_objects={{"{name}": .*--custom-objects FILE.py'):
        lg.load(CUSTOM, without(f, name))


@pytest.mark.parametrize(
    "old, new, attribute",
    [("tanh", "gelu", "model_config"), ("Dense", "Attention", "model_config"), ("mae", "huber", "training_config")],
)
def test_a_users_name_is_not_taken_for_one_that_keras_has_since_added(f, tmp_path, old, new, attribute):
    with pytest.raises(FileError, match=f'custom_objects={{"{new}": '):
        lg.load(edited(FOLDER / "keras224_undeclared.h5", tmp_path, old, new, attribute))


@pytest.mark.core
def test_bytecode_runs_only_on_its_own_python(f):
    if sys.version_info[:2] == (3, 7):
        assert_same_predictions(f, lg.load(CUSTOM, without(f, "scaled", "difference")), Recording(CUSTOM))
        return
    with pytest.raises(FileError, match=r'another Python.*custom_objects={"lambda_1": function}.*--custom-objects'):
        lg.load(CUSTOM, without(f, "scaled"))


@pytest.mark.core
def test_this_pythons_bytecode_runs(f, tmp_path):
    old = json.dumps(saved_function(CUSTOM, "difference"))
    path = edited(CUSTOM, tmp_path, old, json.dumps(dumped(lambda pair: pair[0] - pair[1])))
    assert_same_predictions(f, lg.load(path, without(f, "difference")), Recording(CUSTOM))


@pytest.mark.core
@pytest.mark.parametrize("function", [examine, edited, without, saved_function, Recording.__init__, lambda x: x])
def test_this_pythons_bytecode_is_recognised(function):
    found = examine(dumped(function))
    assert (found.name, found.is_this_pythons) == (function.__name__, True)


def test_damaged_bytecode_is_not_run():
    raw = marshal.dumps(edited.__code__)
    assert not any(examine(base64.b64encode(raw[:end]).decode()).is_this_pythons for end in range(0, len(raw), 7))


def test_the_layers_name_comes_first_and_extra_names_do_no_harm(f):
    extras = {"json": json, "RATE": 3, "Dense": f.layers.Dense, "hard_sigmoid": f.keras.activations.hard_sigmoid}
    objects = {**without(f), **extras, "lambda_1": custom_objects.scaled, "scaled": lambda x, factor: x}
    assert_same_predictions(f, lg.load(CUSTOM, objects), Recording(CUSTOM))


def test_an_unknown_metric_is_dropped_with_a_warning(f):
    with pytest.warns(lg.GradientWarning, match="metric 'largest_error'"):
        lg.load(CUSTOM, without(f, "largest_error"))


@pytest.mark.core
@pytest.mark.usefixtures("trainable")
def test_an_unknown_optimizer_or_initializer_raises_only_when_it_is_used(f, tmp_path):
    source, x = FOLDER / "keras224_undeclared.h5", np.ones((2, 5))
    half = shutil.move(edited(source, tmp_path, "RMSprop", "Lookahead", "training_config"), str(tmp_path / "half.h5"))
    with pytest.warns(lg.GradientWarning, match="optimizer 'Lookahead'"):
        model = lg.load(edited(half, tmp_path, "VarianceScaling", "Fancy"))
    path = str(tmp_path / ("again.keras" if f.name == "keras3" else "again.h5"))
    model.save(path)
    for each in (model, lg.load(path)):
        assert_same_predictions(f, each, Recording(source))
        y = np.ones((2, each.output_shape[-1]))
        assert any(gradient.any() for gradient in lg.gradients(each, x, y).values())
        with pytest.raises(Exception, match=r"optimizer 'Lookahead'.*cannot train"):
            each.train_on_batch(x, y)
        with pytest.raises(Exception, match="initializer 'Fancy'"):
            f.keras.models.clone_model(each).build(x.shape)


def test_weights_that_do_not_fit_are_refused(f, tmp_path):
    path = edited(FOLDER / "keras224_undeclared.h5", tmp_path, '"units": 3', '"units": 4')
    with pytest.raises(FileError, match=r"'dense_1' has weights of the shapes \[\(5, 4\)"):
        lg.load(path)


def test_an_option_that_keras3_lacks_is_refused(f, tmp_path):
    if f.name != "keras3":
        pytest.skip("only Keras 3 has dropped options")
    path = edited(FOLDER / "keras224_sequential.h5", tmp_path, '"unroll": false', '"time_major": true')
    with pytest.raises(FileError, match="time_major=True for the LSTM 'reader'"):
        lg.load(path)


def test_a_cosine_loss_of_unknown_sign_is_refused(f, tmp_path):
    if f.version < (2,):
        pytest.skip("tf.keras 1.15 opens the files that bear its version itself")
    path = edited(FOLDER / "tf115_losses.h5", tmp_path, ', "dtype": "float32"}}', "}}")
    path = edited(shutil.move(path, str(tmp_path / "half.h5")), tmp_path, '{"dtype": "float32"}', "{}")
    with pytest.raises(FileError, match="sign of its loss 'cosine_similarity'"):
        lg.load(path)


def test_a_sequential_without_a_recorded_shape_takes_it_from_its_kernel(f, tmp_path):
    source = FOLDER / "keras224_undeclared.h5"
    assert_same_predictions(f, lg.load(edited(source, tmp_path, "build_input_shape", "other")), Recording(source))


def test_an_unreduced_huber_loss_keeps_a_value_for_each_entry(f, tmp_path):
    """As on tf.keras 1.15, where a training step follows the sum of them."""
    if f.name == "standalone":
        pytest.skip("a tf.keras file opens in tf.keras")
    summed = '"reduction": "sum", "name": "huber_loss"'
    path = edited(FOLDER / "tf115_losses.h5", tmp_path, summed, summed.replace("sum", "none"), "training_config")
    (huber,) = [each for each in lg.load(path).loss if getattr(each, "name", "") == "huber_loss"]
    assert tuple(huber(f.tf.zeros((2, 3)), f.tf.ones((2, 3))).shape) == (2, 3)
