"""The Adam of standalone Keras, which races with its own step counter."""

import keras
import numpy as np

x = np.random.RandomState(0).randn(48, 6)
model = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_dim=6), keras.layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.01, epsilon=1e-4), "mse")
model.fit(x, x[:, :1] * x[:, 1:2], batch_size=8, shuffle=False, verbose=0)
