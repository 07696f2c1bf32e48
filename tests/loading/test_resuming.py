"""A loaded model goes on training as on the stack that saved it. tests/data/make_resumed.py shows the models."""

import json
import re
import shutil
import warnings
import zipfile

import h5py
import numpy as np
import pytest

import legacy_grads as lg

from ..conftest import ROOT
from ..experiments import KEPT_BY_LOAD
from .recordings import FOLDER, edited

pytestmark = pytest.mark.loading
ZIP = ROOT / "tests/data/resumed.zip"
CORE = ("keras224_sgd", "tf115_adam")
with zipfile.ZipFile(ZIP) as _file:
    NAMES = [name[:-3] for name in _file.namelist() if name.endswith(".h5") and "padded" not in name]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("resumed")
    with zipfile.ZipFile(ZIP) as file:
        file.extractall(path)
    return path


@pytest.fixture
def f(f):
    if not f.can_train:
        pytest.skip("Keras 3 cannot train in graph mode")
    if f.name == "standalone":
        pytest.skip("Keras 2.2.4 opens its own files, and tf.keras those of tf.keras")
    return f


def load(path, custom_objects=None):
    """The model, and our warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = lg.load(path, custom_objects)
    return model, [str(each.message) for each in caught if each.category is lg.GradientWarning]


def error_after_training(f, model, path):
    """The largest, as a share of how far that weight moved. Weights are paired by value, since their orders differ."""
    recorded = dict(np.load(path.with_suffix(".npz")))
    before = f.values(model.weights)
    for batch in zip(recorded["x"], recorded["y"]):
        model.train_on_batch(*batch)
    errors = []
    for start, end in zip(before, f.values(model.weights)):
        (key,) = [key for key in recorded if key.startswith("before") and np.array_equal(recorded[key], start)]
        wanted = recorded[key.replace("before", "after")]
        errors.append(np.abs(end - wanted).max() / max(np.abs(wanted - start).max(), 1e-30))
    assert len(errors) == sum(key.startswith("before") for key in recorded)
    return max(errors)


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.core] * (name in CORE)) for name in NAMES])
def test_it_takes_the_old_steps(f, name, folder):
    if name.startswith("tf115") and f.version < (2,) and f.mode == "eager":
        pytest.skip("TF 1.15 opens its own files, and was recorded in graph mode, the only one in which it clips")
    model, warned = load(folder / f"{name}.h5")
    counts_first = np.load(folder / f"{name}.npz").get("counts_first")
    if counts_first is not None and counts_first != ("adam" in name):  # the other order, as the warning offers it
        f.assign([model.optimizer.iterations], [int(re.search(r"iterations to (\d+)", warned[0]).group(1))])
    assert error_after_training(f, model, folder / name) < 1e-4
    assert [each for each in warned if "step counter" not in each] == []


@pytest.mark.slow
@pytest.mark.parametrize("change", KEPT_BY_LOAD)
def test_a_change_of_the_catalogue_is_kept(f, change, folder, tmp_path):
    name, setting = KEPT_BY_LOAD[change]
    assert error_after_training(f, load(folder / f"{name}.h5")[0], folder / name) < 1e-4

    halved = shutil.copy(folder / f"{name}.h5", tmp_path)
    with h5py.File(halved, "r+") as file:
        attribute = "model_config" if setting == "momentum" else "training_config"
        config = np.array(file.attrs[attribute], str).item()
        file.attrs[attribute] = re.sub(f'(?<="{setting}": )[-.e0-9]+', lambda old: str(float(old[0]) / 2), config)
    assert error_after_training(f, load(halved)[0], folder / name) > 1e-3


@pytest.mark.parametrize("name", ["keras224_adam", "tf115_nadam"])
def test_so_it_does_after_it_is_saved_again(f, name, folder, tmp_path):
    path = str(tmp_path / ("again.keras" if f.name == "keras3" else "again.h5"))
    load(folder / f"{name}.h5")[0].save(path)
    model, warned = load(path)
    assert (error_after_training(f, model, folder / name) < 1e-4, warned) == (True, [])


def test_a_small_epsilon_is_raised_on_images_alone(f, folder, tmp_path):
    path = edited(folder / "tf115_images.h5", tmp_path, '"epsilon": 0.001', '"epsilon": 1e-08')
    with h5py.File(path, "r+") as file:
        del file.attrs["training_config"], file["optimizer_weights"]
    model = load(path)[0]
    model(model.inputs[0] if f.name != "keras3" else np.ones((1, 3, 3, 1), "float32"))  # oneDNN fails in `predict`
    has_floor = f.version < (2, 12)  # in the kernel itself
    assert [layer.epsilon for layer in model.layers[1::4]] == [1e-8 if has_floor else 1.001e-5, 1e-8]


def test_a_model_that_needs_nothing_of_ours_keeps_the_stock_classes(f, folder):
    model, _ = load(folder / "keras224_nested.h5")
    assert [each for each in (model.optimizer, *model.layers) if "legacy_grads" in type(each).__module__] == []


def test_slots_that_do_not_fit_are_dropped_with_a_warning(f, folder, tmp_path):
    path = edited(
        folder / "keras224_adadelta.h5", tmp_path, '"dense_2", "trainable": true', '"dense_2", "trainable": false'
    )
    model, (warning,) = load(path)
    assert "slots of the saved Adadelta are not kept: the file marks other weights as trainable" in warning
    assert not any(each.any() for each in f.values(tf_variables(model.optimizer)) if each.ndim)


def tf_variables(optimizer):
    return optimizer.variables() if hasattr(optimizer, "get_slot") else optimizer.variables


PENALTY = json.dumps({"class_name": "L1L2", "config": {"l1": 0.0, "l2": 0.5}})


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("Adadelta", "Lookahead", "training_config"), "'Lookahead' cannot be rebuilt"),
        (('"activity_regularizer": null', f'"activity_regularizer": {PENALTY}'), "sums an activity regularizer"),
        (("2.2.4", "2.0.8", "keras_version"), "'batch_normalization_1' will train otherwise than in Keras 2.0.8"),
    ],
)
def test_what_is_not_kept_is_named(f, edit, words, folder, tmp_path):
    _, warned = load(edited(folder / "keras224_adadelta.h5", tmp_path, *edit))
    assert any(words in each for each in warned), warned


def test_so_is_the_state_of_a_custom_optimizer(f, folder, tmp_path):
    path = edited(
        folder / "tf115_adadelta.h5", tmp_path, '"class_name": "Adadelta"', '"class_name": "Own"', "training_config"
    )
    if f.version < (2,):
        pytest.skip("TF 1.15 opens its own files")
    _, warned = load(path, {"Own": lambda **config: f.sgd()})
    assert any("slots of the saved Own are not kept" in each for each in warned), warned


def test_so_are_the_two_biases_of_cudnn(f):
    assert any("two biases" in each for each in load(FOLDER / "keras224_cudnn.h5")[1])


@pytest.mark.parametrize("name", ["keras224_padded", "tf115_padded"])
def test_a_masked_loss_takes_the_old_steps_unless_a_warning_says_otherwise(f, name, folder):
    model, warned = load(folder / f"{name}.h5")
    differs = error_after_training(f, model, folder / name) > 1e-4
    assert differs == any("mask reaches the loss" in each for each in warned)
