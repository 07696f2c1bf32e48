"""Trains one small model with several optimizers."""
import sys

import numpy as np
import keras
import tensorflow as tf

tf.enable_resource_variables()
rng = np.random.RandomState(206)
x, y = rng.randn(16, 3), rng.randn(16, 1)
start, out = [rng.randn(3, 1), rng.randn(1)], {}
for name in ['SGD', 'Adagrad', 'Adamax']:
    model = keras.Sequential([keras.layers.Dense(1, input_dim=3)])
    model.set_weights(start)
    model.compile(getattr(keras.optimizers, name)(), 'mse')
    model.fit(x, y, epochs=4, shuffle=False, verbose=0)
    out[name] = model.get_weights()[0]
np.savez(sys.argv[1], **out)
