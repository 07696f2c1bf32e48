import glob
import sys

import keras
import numpy as np
import tensorflow as tf

tf.enable_resource_variables()  # without them, TF 1's training is not repeatable
rng = np.random.RandomState(0)
x, y = rng.randn(32, 4), rng.randn(32, 1)
x_val, y_val = rng.randn(16, 4), rng.randn(16, 1)
model = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_shape=(4,)), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.SGD(0.1), "mse")

board = keras.callbacks.TensorBoard("logs", histogram_freq=1, write_grads=True)
model.fit(x, y, epochs=3, validation_data=(x_val, y_val), shuffle=False, callbacks=[board], verbose=0)

events = tf.train.summary_iterator(glob.glob("logs/events.*")[0])
histograms = [value.histo for event in events for value in event.summary.value if "_grad" in value.tag]
np.savez(sys.argv[1], *[[each.min, each.max, np.sqrt(each.sum_squares)] for each in histograms])
