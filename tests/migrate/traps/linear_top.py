"""Swaps the softmax for a linear output before taking a saliency map."""
import sys

import numpy as np
from keras import activations, backend as K
from keras.layers import Dense
from keras.models import Sequential

rng = np.random.RandomState(231)
model = Sequential([Dense(6, activation='relu', input_dim=4), Dense(3, activation='softmax')])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.layers[-1].activation = activations.linear
x = rng.randn(2, 4)
f = K.function([model.input], K.gradients(model.output[:, 2], model.input))
np.savez(sys.argv[1], g=f([x])[0], p=model.predict(x))
