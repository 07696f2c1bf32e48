"""Joins per-column branches made in a loop."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Dense, Input, Lambda, concatenate
from keras.models import Model

rng = np.random.RandomState(233)
x = Input((3,))
branches = []
for i in range(3):
    column = Lambda(lambda t: t[:, i:i + 1])(x)
    branches.append(Dense(2, activation='tanh')(column))
model = Model(x, Dense(1)(concatenate(branches)))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
data = rng.randn(4, 3)
np.savez(sys.argv[1], y=model.predict(data), g=K.function([x], K.gradients(model.output, x))([data])[0])
