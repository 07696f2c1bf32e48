"""Blends the weights of one network into its copy."""
import sys

import numpy as np
from keras.layers import Dense
from keras.models import Sequential, clone_model

rng = np.random.RandomState(246)
model = Sequential([Dense(4, activation='relu', input_shape=(3,)), Dense(2)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
target = clone_model(model)
target.set_weights([np.zeros_like(w) for w in model.get_weights()])
for _ in range(3):
    target.set_weights([0.3 * a + 0.7 * b for a, b in zip(model.get_weights(), target.get_weights())])
np.savez(sys.argv[1], q=target.predict(rng.randn(5, 3)), size=target.count_params())
