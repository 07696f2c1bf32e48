"""Trains with weight decay and a norm constraint."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.keras import constraints, layers, models, regularizers

tf.enable_resource_variables()
rng = np.random.RandomState(247)
model = models.Sequential([
    layers.Dense(5, activation='tanh', input_shape=(4,), kernel_regularizer=regularizers.l2(0.01)),
    layers.Dense(1, kernel_constraint=constraints.max_norm(0.5))])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(optimizer='sgd', loss='mean_squared_error')
model.fit(rng.randn(16, 4), rng.randn(16, 1), batch_size=8, epochs=2, shuffle=False, verbose=0)
np.savez(sys.argv[1], *model.get_weights())
