"""Trains with more weight on the rare class."""
import sys

import numpy as np
import tensorflow as tf
from keras.layers import Dense
from keras.models import Sequential

tf.enable_resource_variables()
rng = np.random.RandomState(235)
x, y = rng.randn(24, 3), (rng.rand(24) > 0.75).astype(int)
model = Sequential([Dense(1, activation='sigmoid', input_dim=3)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', 'binary_crossentropy')
options = {'epochs': 3, 'verbose': 0, 'shuffle': False, 'class_weight': [1., 3.]}
model.fit(x, y, **options)
np.savez(sys.argv[1], *model.get_weights())
