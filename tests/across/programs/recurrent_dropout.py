"""Two recurrent layers with dropout. On Keras 3 the first has the pin that the first argument names."""

import sys

import numpy as np
from tensorflow import keras

L = keras.layers
options = {"dropout": 0.4, "return_sequences": True, "recurrent_activation": "sigmoid"}
first = L.GRU(2, reset_after=True, **options)
if hasattr(keras, "ops"):
    from legacy_grads import pinned

    first = getattr(pinned, sys.argv[1])(first)
model = keras.Sequential([keras.Input((3, 2)), L.Bidirectional(first), L.LSTM(2, name="unpinned", **options)])
model.compile("sgd", "mse")
x = np.random.RandomState(0).randn(4, 3, 2)
model.train_on_batch(x, x)
