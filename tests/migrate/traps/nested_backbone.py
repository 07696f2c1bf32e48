"""Input gradients of a classifier that wraps a normalised backbone."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import BatchNormalization, Dense, Input
from keras.models import Model, Sequential

rng = np.random.RandomState(217)
backbone = Sequential([Dense(4, input_dim=4), BatchNormalization(), Dense(4, activation='tanh')])
x = Input((4,))
model = Model(x, Dense(1)(backbone(x)))
model.set_weights([rng.uniform(0.05, 0.5, w.shape) for w in model.get_weights()])
f = K.function([x], K.gradients(model.output, [x]))
np.savez(sys.argv[1], g=f([rng.randn(3, 4)])[0])
