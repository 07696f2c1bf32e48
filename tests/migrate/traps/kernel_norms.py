"""Gradient norms of the weights of one named layer."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Dense, Input
from keras.models import Model

rng = np.random.RandomState(204)
x = Input((4,))
model = Model(x, Dense(2, name='head')(Dense(5, activation='tanh', name='body')(x)))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
grads = K.gradients(K.sum(K.square(model.output)), model.trainable_weights)
values = K.function([x], grads)([rng.randn(6, 4)])
body = sum(np.sum(v ** 2) for w, v in zip(model.trainable_weights, values) if w.name.startswith('body'))
np.savez(sys.argv[1], body=body, total=sum(np.sum(v ** 2) for v in values))
