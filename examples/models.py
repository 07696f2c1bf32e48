"""Model specs for the command line, as in `legacy-grads parity examples/models.py:cnn`."""

import numpy as np
from tensorflow import keras


def cnn():
    """A small image classifier. It brings no data, so seeded data is made."""
    model = keras.Sequential(
        [
            keras.layers.Input((16, 16, 3)),
            keras.layers.Conv2D(8, 3, activation="relu", name="conv"),
            keras.layers.MaxPooling2D(),
            keras.layers.Flatten(),
            keras.layers.Dropout(0.25, name="dropout"),
            keras.layers.Dense(10, activation="softmax", name="scores"),
        ]
    )
    model.compile("sgd", "categorical_crossentropy")
    return model


def weighted_regression():
    """A spec may also give any argument of lg.gradients."""
    random = np.random.RandomState(0)
    model = keras.Sequential([keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)])
    return {
        "model": model,
        "x": random.randn(32, 4),
        "y": random.randn(32),
        "sample_weight": random.rand(32),
        "loss": "mse",
    }


def reader():
    """The same source gives other gradients on TF 1.15 and on TF 2."""
    model = keras.Sequential([keras.layers.Input((6, 3)), keras.layers.LSTM(5, name="memory"), keras.layers.Dense(2)])
    model.compile("sgd", "mse")
    return model
