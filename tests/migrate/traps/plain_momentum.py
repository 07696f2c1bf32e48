"""Trains a small regressor with momentum from a dictionary of options."""
import sys

import numpy as np
import keras
import tensorflow as tf

tf.enable_resource_variables()
rng = np.random.RandomState(236)
model = keras.Sequential([keras.layers.Dense(5, activation='tanh', input_dim=3), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.SGD(lr=0.05, momentum=0.9), 'mse')
options = dict(batch_size=8, epochs=3, shuffle=False, verbose=0)
h = model.fit(rng.randn(16, 3), rng.randn(16, 1), **options)
np.savez(sys.argv[1], loss=h.history['loss'], kernel=model.get_weights()[0])
