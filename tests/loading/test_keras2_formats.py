"""The .keras files and the checkpoints of Keras 2, on Keras 3. tests/data/make_keras2.py wrote them."""

import json
import runpy
import types
import zipfile

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads import pinned
from legacy_grads.errors import FileError

from ..conftest import ROOT

pytestmark = pytest.mark.loading
OPTIMIZERS = ("RMSprop", "Adagrad", "Adadelta", "AdamW", "Adamax", "Ftrl")


@pytest.fixture
def folder(f, tmp_path):
    if f.name != "keras3" or f.mode != "eager":
        pytest.skip("Keras 2 opens these itself")
    with zipfile.ZipFile(ROOT / "tests/data/keras2.zip") as packed:
        packed.extractall(tmp_path)
    return tmp_path


def custom_objects():
    make_keras2 = types.SimpleNamespace(**runpy.run_path(str(ROOT / "tests/data/make_keras2.py")))
    return {name: getattr(make_keras2, name) for name in ("Scaled", "Subclassed")}


@pytest.mark.parametrize("name", ["sequences", "images", "subclassed", *(f"dense_{each}" for each in OPTIMIZERS)])
def test_a_keras_file_predicts_and_trains_on_as_it_did(folder, name):
    old, model = np.load(folder / f"{name}.npz"), lg.load(folder / f"{name}.keras", custom_objects())
    np.testing.assert_allclose(model(old["x"]), old["before"], atol=1e-5)
    model.train_on_batch(old["x"], old["y"])
    step = old["after"] - old["before"]
    np.testing.assert_allclose(model(old["x"]) - old["before"], step, atol=2e-3 * np.abs(step).max())


@pytest.mark.parametrize("name", ["sequences", "images"])
def test_a_checkpoint_of_save_weights(folder, name):
    old = np.load(folder / f"{name}.npz")
    model = lg.load(folder / f"{name}.json", custom_objects(), weights=folder / f"{name}.ckpt")
    np.testing.assert_allclose(model(old["x"]), old["before"], atol=1e-5)
    model.set_weights([np.zeros(each.shape) for each in model.weights])
    pinned.load_weights(model, folder / f"{name}.ckpt")
    np.testing.assert_allclose(model(old["x"]), old["before"], atol=1e-5)


def test_a_checkpoint_of_another_model_is_refused(folder):
    with pytest.raises(FileError, match="no place for the weight 'layer_with_weights-"):
        lg.load(folder / "images.json", weights=folder / "sequences.ckpt")
    config = json.loads((folder / "images.json").read_text())
    last = config["config"]["layers"][-1]
    config["config"]["layers"].append({**last, "config": {**last["config"], "name": "added"}})
    (folder / "images.json").write_text(json.dumps(config))
    with pytest.raises(FileError, match=r"no value for the weight '.*added/kernel'"):
        lg.load(folder / "images.json", weights=folder / "images.ckpt")
