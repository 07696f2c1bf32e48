"""The output's gradient with respect to a hidden layer found by name."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Dense
from keras.models import Sequential

rng = np.random.RandomState(203)
model = Sequential([Dense(4, activation='tanh', input_dim=3), Dense(4, activation='tanh'), Dense(4, activation='tanh'), Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
outputs = {layer.name: layer.output for layer in model.layers}
depth = 2
g = K.gradients(model.output, outputs['dense_%d' % depth])
np.savez(sys.argv[1], g=K.function([model.input], g)([rng.randn(2, 3)])[0])
