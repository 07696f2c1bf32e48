"""Recurrent layers with dropout that cuDNN cannot run. With --fixed they have their pin on Keras 3."""

import sys

import numpy as np
from tensorflow import keras

L = keras.layers
IS_FIXED = "--fixed" in sys.argv and hasattr(keras, "ops")
if IS_FIXED:
    from legacy_grads import pinned
pin = pinned.dropout_per_step if IS_FIXED else lambda layer: layer
x = np.random.randn(4, 5, 2).astype("float32")

both = {"dropout": 0.3, "recurrent_dropout": 0.3}
layers = [
    L.Bidirectional(pin(L.LSTM(2, return_sequences=True, **both))),
    pin(L.GRU(2, "relu", dropout=0.3, return_sequences=True)),
    pin(L.SimpleRNN(2, **both)),
]
model = keras.Sequential([keras.Input((5, 2)), *layers])
model.compile("sgd", "mse")
model.fit(x, x[:, 0], epochs=2, shuffle=False, verbose=0)
