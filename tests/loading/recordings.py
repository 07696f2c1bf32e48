"""Holds a loaded model against what the stack that saved it computed."""

import shutil

import h5py
import numpy as np
import pytest

import legacy_grads as lg

from ..conftest import ROOT

FOLDER = ROOT / "tests/data/h5"
# test_resuming.py checks these two warnings. Any other is an error.
ONLY_IN_TRAINING = pytest.mark.filterwarnings("ignore:.*(read the step counter|It had two biases)")


class Recording:
    def __init__(self, path):
        with np.load(path.with_suffix(".npz")) as file:
            self.loss = float(file["loss"])
            self.x, self.y, self.predictions, self.weights, self.gradients = (
                [file[f"{kind}_{i}"] for i in range(sum(name.startswith(kind + "_") for name in file))]
                for kind in ("x", "y", "prediction", "weight", "gradient")
            )
        self.inputs, self.labels = (values[0] if len(values) == 1 else values for values in (self.x, self.y))
        if path.stem.endswith("attention"):
            self.inputs, self.labels = {"steps": self.inputs}, {"score": self.labels}


def edited(source, folder, old, new, attribute="model_config"):
    path = shutil.copy(str(source), str(folder / "edited.h5"))
    with h5py.File(path, "r+") as file:
        text = file.attrs[attribute]
        text = text.decode() if isinstance(text, bytes) else text
        assert old in text
        file.attrs[attribute] = text.replace(old, new).encode()
    return path


def predictions(f, model, x):
    tf = f.tf
    if f.mode == "eager":
        return tf.nest.flatten(model(tf.nest.map_structure(tf.constant, x), training=False))
    if f.can_train:
        return f.K.function(model.inputs, model.outputs)(tf.nest.flatten(x))
    outputs = model(tf.nest.map_structure(tf.constant, x), training=False)
    return tf.compat.v1.get_default_session().run(tf.nest.flatten(outputs))


def assert_close(found, recorded):
    np.testing.assert_allclose(found, recorded, rtol=1e-4, atol=1e-5 * max(np.abs(recorded).max(), 0.1))


def assert_same_gradients(f, model, recording):
    """Weights are paired by value, since names and orders differ between versions."""
    found = lg.gradients(model, recording.inputs, recording.labels, wrt=list(model.trainable_weights))
    assert_close(found.target, recording.loss)
    assert len(found) >= len(recording.weights)
    values = f.values(model.trainable_weights)
    for weight, gradient in zip(recording.weights, recording.gradients):
        (position,) = [i for i, v in enumerate(values) if v.shape == weight.shape and np.allclose(v, weight, atol=1e-6)]
        assert_close(found.to_list()[position], gradient)
    return len(found) - len(recording.weights)


def assert_same_predictions(f, model, recording):
    found = predictions(f, model, recording.inputs)
    assert len(found) == len(recording.predictions)
    for each, recorded in zip(found, recording.predictions):
        assert_close(each, recorded)
