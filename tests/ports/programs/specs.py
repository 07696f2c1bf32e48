"""Models for every Keras."""

import keras
import numpy as np


def _reader(**options):
    random = np.random.RandomState(0)
    layers = [keras.layers.GRU(3, input_shape=(4, 2), name="reader", **options), keras.layers.Dense(2)]
    model = keras.Sequential(layers)
    model.compile("sgd", "mse")
    return {"model": model, "x": random.randn(8, 4, 2), "y": random.randn(8, 2)}


def reader():
    return _reader(reset_after=False, recurrent_activation="sigmoid")


def with_default_gates():
    return _reader(reset_after=False)
