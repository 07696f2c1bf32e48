"""Halves the learning rate by hand between rounds of training."""
import sys

import numpy as np
import tensorflow as tf
from keras.layers import Dense
from keras.models import Sequential
from keras.optimizers import SGD

tf.enable_resource_variables()
rng = np.random.RandomState(208)
x, y = rng.randn(12, 3), rng.randn(12, 1)
model = Sequential([Dense(1, input_dim=3)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
opt = SGD(0.1)
model.compile(opt, 'mse')
for rate in (0.1, 0.05, 0.025):
    opt.learning_rate = rate
    model.fit(x, y, epochs=2, shuffle=False, verbose=0)
np.savez(sys.argv[1], *model.get_weights())
