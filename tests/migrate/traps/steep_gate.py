"""Gradients through a piecewise linear gate written by hand."""
import sys

import numpy as np
import keras.backend as K
from keras.layers import Activation, Dense
from keras.models import Sequential

def hard_sigmoid(x):
    return K.clip(0.25 * x + 0.5, 0., 1.)

rng = np.random.RandomState(241)
model = Sequential([Dense(6, input_dim=3), Activation(hard_sigmoid), Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
np.savez(sys.argv[1], g=K.function([model.input], K.gradients(model.output, model.input))([2 * rng.randn(5, 3)])[0])
