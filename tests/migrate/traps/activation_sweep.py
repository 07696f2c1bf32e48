"""Compares input gradients across activation functions."""
import sys

import numpy as np
import keras
import keras.backend as K

rng = np.random.RandomState(202)
x, out = rng.randn(4, 3), {}
for act in 'relu tanh sigmoid hard_sigmoid softplus'.split():
    model = keras.Sequential([keras.layers.Dense(5, activation=act, input_dim=3), keras.layers.Dense(1)])
    model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
    out[act] = K.function([model.input], K.gradients(model.output, model.input))([x])[0]
np.savez(sys.argv[1], **out)
