"""A rounding step that passes its gradient straight through."""
import sys

import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.layers import Dense, Input, Lambda
from keras.models import Model

def quantise(t, levels):
    return t + tf.stop_gradient(tf.round(t * levels) / levels - t)

rng = np.random.RandomState(249)
x = Input((3,))
model = Model(x, Dense(1, activation='tanh')(Lambda(quantise, arguments={'levels': 4.})(Dense(5)(x))))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
np.savez(sys.argv[1], *K.function([x], [model.output] + K.gradients(model.output, x))([rng.randn(4, 3)]))
