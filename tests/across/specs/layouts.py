"""One model, with its layers made in another order or fused."""

import numpy as np
from tensorflow import keras

layers = keras.layers
RANDOM = np.random.RandomState(0)
X, Y = RANDOM.randn(8, 4), RANDOM.randn(8, 3)


def _model(inputs, first, second, activation="sigmoid"):
    gated = layers.Multiply()([layers.Activation("tanh")(first), layers.Activation(activation)(second)])
    model = keras.Model(inputs, layers.Dense(3)(layers.Dense(4, "tanh")(gated)))
    model.compile("sgd", "mse")
    return model, X, Y


def apart(order=1):
    inputs = keras.Input((4,))
    return _model(inputs, *[layers.Dense(4)(inputs), layers.Dense(4)(inputs)][::order])


def reordered():
    return apart(-1)


def fused(activation="sigmoid"):
    inputs = keras.Input((4,))
    whole = layers.Dense(8, name="both")(inputs)
    return _model(inputs, whole[:, 4:], whole[:, :4], activation)


def fused_wrongly():
    return fused("softsign")
