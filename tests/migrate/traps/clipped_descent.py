"""Regression with clipped gradients."""
import sys

import numpy as np
import tensorflow as tf
from keras import layers, models, optimizers

tf.enable_resource_variables()
rng = np.random.RandomState(207)
model = models.Sequential([layers.Dense(6, activation='relu', input_shape=(4,)), layers.Dense(2)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
settings = dict(momentum=0.5, clipnorm=0.5)
model.compile(optimizers.SGD(0.1, **settings), 'mse')
model.fit(rng.randn(16, 4), 5 * rng.randn(16, 2), batch_size=8, epochs=2, shuffle=False, verbose=0)
np.savez(sys.argv[1], *model.get_weights())
