"""Gradients of a distance between two towers that share a layer."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Dense, Input, Lambda
from keras.models import Model

rng = np.random.RandomState(234)
left, right = Input((4,)), Input((4,))
tower = Dense(3, activation='tanh')
distance = Lambda(lambda p: K.sum(K.abs(p[0] - p[1]), axis=1, keepdims=True))([tower(left), tower(right)])
model = Model([left, right], distance)
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
g = K.gradients(K.square(distance), [tower.get_output_at(1), tower.kernel])
np.savez(sys.argv[1], *K.function(model.inputs, g)([rng.randn(2, 4), rng.randn(2, 4)]))
