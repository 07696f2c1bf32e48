"""A saliency map rescaled to the unit interval."""
import sys

import numpy as np
import keras.backend as K
from keras.layers import Dense
from keras.models import Sequential

def rescale(a):
    return (a - a.min()) / (a.ptp() + K.epsilon())

rng = np.random.RandomState(224)
model = Sequential([Dense(5, activation='tanh', input_dim=8), Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
g = K.function([model.input], K.gradients(model.output, model.input))([rng.randn(1, 8)])[0]
np.savez(sys.argv[1], heat=rescale(np.abs(g)))
