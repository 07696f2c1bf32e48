import sys

import keras
import numpy as np

import legacy_grads as lg
from legacy_grads import pinned

rng = np.random.RandomState(0)
x, y = rng.randn(32, 4), rng.randn(32, 1)
weights = rng.choice([0.0, 1.0, 3.0], 32)
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])

model.compile("sgd", pinned.loss("mse"))
gradients = lg.gradients(model, x, y, sample_weight=weights)

np.savez(sys.argv[1], *gradients.to_list(), loss=gradients.target)
