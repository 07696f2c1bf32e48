"""A seeded sample of the sweep. `nox -s sweep` runs all of it."""

import random

import pytest

from legacy_grads._migrate.findings import Severity
from legacy_grads._migrate.known import measured

from ..sweep import parameters, trials
from ..sweep.running import KERAS_3, OLD_SIDES, Runner
from ..sweep.uses import Use, uses_of

pytestmark = pytest.mark.slow
SAMPLE = 20
KERASES = [pytest.param(x, marks=[pytest.mark.thorough] if x in ("tf2.2", "tf2.10") else []) for x in OLD_SIDES]


@pytest.mark.parametrize("keras", KERASES)
def test_what_is_called_clean_keeps_its_numbers(keras, tmp_path):
    runner = Runner(tmp_path)
    every_use = dict.fromkeys(uses_of(parameters.callables_of(runner, OLD_SIDES[keras])))
    sample = random.Random(0).sample([use for use in every_use if not use.is_group], SAMPLE)
    found = trials.after_migrate(runner, sample, keras)
    clean = [trial for trial in found if not trials.migrated(trial.use, keras)[1]]
    assert [trial for trial in clean if trial.verdict.kind in (trials.DIFFERS, trials.CRASHES)] == []
    assert sum(trial.verdict.kind == trials.AGREES for trial in clean) >= SAMPLE // 3

    agreeing = [trial.use for trial in found if trial.verdict.kind == trials.AGREES]
    assert [x for use in agreeing for x in trials.migrated(use, keras)[1] if x.severity is not Severity.UNKNOWN] == []
    assert [trial for trial in trials.under_run(runner, agreeing, keras) if trial.verdict.kind == trials.DIFFERS] == []


def test_it_finds_changes_that_are_not_pinned(tmp_path):
    expected = {
        Use("keras.activations.hard_sigmoid", form="text"): "outputs",
        Use("keras.regularizers.l1_l2"): "loss",
        Use("keras.layers.GRU", (("units", "3"), ("dropout", "0.4"))): "of the noise",
    }
    runner, texts = Runner(tmp_path), [trials.program_of(use, "tf2.15") for use in expected]
    olds, news = runner.outcomes(OLD_SIDES["tf2.15"], texts), runner.outcomes(KERAS_3, texts)
    for old, new, result in zip(olds, news, expected.values()):
        verdict = trials.verdict_on(old, new)
        assert verdict.kind == trials.DIFFERS
        assert verdict.detail.endswith(result)


def _use(path, context="", form="call", **arguments):
    return Use(f"keras.{path}", tuple(arguments.items()), context=context, form=form)


IMAGE = "probe.images(6, 5, 3)[0]"
BRIGHTNESS = _use("preprocessing.image.ImageDataGenerator", brightness_range="(0.6, 1.3)")
# Faults that the sweep has found. For each Keras, those of migrate and those of run.
MENDED = {
    "keras2.2.4": (
        [
            BRIGHTNESS,
            _use("layers.GRUCell", units="3"),
            _use("layers.Lambda", measured.SAVING, function="lambda x, factor=2.0: factor * x"),
            _use("metrics.top_k_categorical_accuracy", measured.WEIGHTS, measured.TEXT),
        ],
        [BRIGHTNESS],
    ),
    "tf1.15": (
        [
            _use("metrics.AUC", measured.WEIGHTS),
            _use("metrics.Recall", measured.MASK),
            _use("optimizers.Ftrl", lr="0.5"),
        ],
        [
            _use("callbacks.ModelCheckpoint", filepath='"model.{epoch}.h5"', save_freq="3"),
            _use("losses.cosine_proximity", form=measured.TEXT),
            _use("metrics.kld", form=measured.FUNCTION),
            _use("metrics.SensitivityAtSpecificity", specificity="0.6"),
            _use("preprocessing.image.random_rotation", x=IMAGE, rg="20"),
        ],
    ),
    "tf2.15": (
        [
            _use("layers.ConvLSTM1D", filters="2", kernel_size="2"),
            _use("optimizers.Adam", measured.SAVING),
            _use("optimizers.SGD", lr="0.5"),
        ],
        [],
    ),
}


@pytest.mark.parametrize("keras", MENDED)
def test_what_it_found_stays_mended(keras, tmp_path):
    runner, (migrated, run) = Runner(tmp_path), MENDED[keras]
    found = [*trials.after_migrate(runner, migrated, keras), *trials.under_run(runner, run, keras)]
    assert [(trial.use, trial.verdict.kind) for trial in found] == [(use, trials.AGREES) for use in (*migrated, *run)]
