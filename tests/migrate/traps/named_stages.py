"""The output's gradient at a stage found by its name."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Dense
from keras.models import Sequential

rng = np.random.RandomState(238)
model = Sequential([Dense(4, activation='tanh', input_dim=3, name='dense_1'),
                    Dense(4, activation='tanh', name='dense_2'), Dense(1, name='dense_3')])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
g = K.gradients(model.output, model.get_layer('dense_2').input)
np.savez(sys.argv[1], g=K.function([model.input], g)([rng.randn(2, 3)])[0])
