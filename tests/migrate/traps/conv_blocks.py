"""Saliency of a network built from a block function."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import *
from keras.models import Model

def block(t, filters, **kwargs):
    return MaxPooling2D()(Activation('relu')(Conv2D(filters, (3, 3), **kwargs)(t)))

rng = np.random.RandomState(239)
x = Input((8, 8, 1))
model = Model(x, Dense(2)(Flatten()(block(block(x, 3, padding='same'), 4, padding='same', use_bias=False))))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
np.savez(sys.argv[1], g=K.function([x], K.gradients(model.output[:, 0], x))([rng.rand(2, 8, 8, 1)])[0])
