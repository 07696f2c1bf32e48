"""Graphs that two stacks build in another order, and networks deep enough for rounding to show."""

import keras
import numpy as np
from parts import IS_NEW, L

IMAGES = np.random.RandomState(0).rand(4, 32, 32, 3)
LABELS = np.eye(3)[[0, 1, 2, 0]]


def _compiled(inputs, outputs, loss="mse"):
    model = keras.Model(inputs, outputs)
    model.compile("sgd", loss)
    return model


def shortcut_made_first():
    inputs = L.Input((4,))
    shortcut = L.Dense(4)(inputs) if IS_NEW else None
    branch = L.Dense(4)(L.Dense(4, activation="tanh")(inputs))
    shortcut = shortcut if IS_NEW else L.Dense(4)(inputs)
    return _compiled(inputs, L.Add()([shortcut, branch] if IS_NEW else [branch, shortcut]))


def towers_made_layer_by_layer():
    """Two towers of one shape. One side finishes each in turn, and the other builds them side by side, backwards."""
    inputs = L.Input((4,))
    if IS_NEW:
        right, left = L.Dense(4, activation="relu")(inputs), L.Dense(4, activation="tanh")(inputs)
        right, left = L.Dense(4)(right), L.Dense(4)(left)
    else:
        left, right = (L.Dense(4)(L.Dense(4, activation=each)(inputs)) for each in ("tanh", "relu"))
    return _compiled(inputs, L.Subtract()([left, right]))


def tagger():
    """It brings no data, and differs only where a row is padded."""
    ids = L.Input((10,), dtype="int32")
    steps = L.Embedding(5000, 4, mask_zero=True)(ids)
    steps = L.LSTM(3, return_sequences=True, recurrent_activation="sigmoid")(steps)
    return _compiled(ids, L.Dense(3, activation="softmax")(steps), "categorical_crossentropy")


def masked_readings():
    readings = L.Input((6, 2))
    steps = L.SimpleRNN(3, return_sequences=True)(L.Masking(-1.0)(readings))
    return _compiled(readings, L.Dense(1)(steps))


def mobilenet():
    model = keras.applications.MobileNetV2(input_shape=(32, 32, 3), alpha=0.35, weights=None, classes=3)
    model.compile("sgd", "categorical_crossentropy")
    return {"model": model, "x": IMAGES, "y": LABELS, "training": True}


def resnet50():
    """The two stacks' ResNet50 have another epsilon in their batch normalisation. Here Keras 3's gets the old one."""
    model = keras.applications.ResNet50(input_shape=(32, 32, 3), weights=None, classes=3)
    for layer in model.layers:
        if hasattr(layer, "moving_mean"):
            layer.epsilon = 1e-3
    model.compile("sgd", "categorical_crossentropy")
    return {"model": model, "x": IMAGES, "y": LABELS, "training": True}


def sparse_input():
    from scipy import sparse

    inputs = L.Input((4,), sparse=True)
    return _compiled(inputs, L.Dense(2)(inputs)), sparse.csr_matrix(np.diag([1.0, -2, 3, 4])), np.ones((4, 2))
