"""Scores a model with a class head and a box head."""
import sys

import numpy as np
from keras.layers import Dense, Input
from keras.models import Model

rng = np.random.RandomState(227)
x = Input((5,))
model = Model(x, [Dense(3, activation='softmax', name='kind')(x), Dense(4, name='box')(x)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', ['categorical_crossentropy', 'mse'], loss_weights=[1., 0.25])
targets = [np.eye(3)[rng.randint(3, size=10)], rng.randn(10, 4)]
total, kind, box = model.evaluate(rng.randn(10, 5), targets, verbose=0)
np.savez(sys.argv[1], total=total, kind=kind, box=box)
