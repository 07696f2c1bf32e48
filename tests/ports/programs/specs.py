"""Models for every Keras."""

import keras
import numpy as np


def with_default_gates():
    random = np.random.RandomState(0)
    layers = [keras.layers.GRU(3, input_shape=(4, 2), name="reader", reset_after=False), keras.layers.Dense(2)]
    model = keras.Sequential(layers)
    model.compile("sgd", "mse")
    return {"model": model, "x": random.randn(8, 4, 2), "y": random.randn(8, 2)}
