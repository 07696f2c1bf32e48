import sys

import keras
import numpy as np

import legacy_grads as lg

rng = np.random.RandomState(0)
x, y = rng.randn(32, 4), rng.randn(32, 1)
x_val, y_val = rng.randn(16, 4), rng.randn(16, 1)
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.SGD(0.1), "mse")

logger = lg.GradientLogger(x_val, y_val, log_dir="logs")
model.fit(x, y, epochs=3, validation_data=(x_val, y_val), shuffle=False, callbacks=[logger], verbose=0)

gradients = [gradient for epoch in logger.history for gradient in epoch.values()]
np.savez(sys.argv[1], *[[each.min(), each.max(), np.linalg.norm(each)] for each in gradients])
