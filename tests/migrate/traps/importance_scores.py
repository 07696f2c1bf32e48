"""Scores a regression model on weighted examples."""
import sys

import numpy as np
from keras.layers import Dense
from keras.models import Sequential

rng = np.random.RandomState(210)
model = Sequential([Dense(4, activation='elu', input_dim=3), Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', 'mae')
x, y = rng.randn(20, 3), rng.randn(20, 1)
importance = np.maximum(x[:, 0], 0)
np.savez(sys.argv[1], score=model.evaluate(x, y, 20, 0, importance))
