"""Logs the loss of a few hand-fed batches."""
import sys

import numpy as np
import tensorflow as tf
from keras.layers import Dense
from keras.models import Sequential

tf.enable_resource_variables()
rng = np.random.RandomState(205)
model = Sequential([Dense(5, activation='tanh', input_shape=(3,)), Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(optimizer='sgd', loss='mse')
losses = []
for step in range(5):
    losses.append(model.train_on_batch(rng.randn(8, 3), rng.randn(8, 1)))
np.savez(sys.argv[1], losses=losses)
