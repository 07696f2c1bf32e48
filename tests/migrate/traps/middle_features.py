"""Reads hidden activations and their gradient from layers chosen by type."""
import sys

import numpy as np
import keras
from keras import backend as K

rng = np.random.RandomState(248)
model = keras.Sequential([keras.layers.Conv2D(3, 3, activation='relu', input_shape=(7, 7, 1)),
                          keras.layers.Conv2D(2, 3, activation='tanh'), keras.layers.Flatten(), keras.layers.Dense(2)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
last_conv = [l for l in model.layers if isinstance(l, keras.layers.Conv2D)][-1]
f = K.function([model.input], [last_conv.output, K.gradients(model.output[0, 1], last_conv.output)[0]])
maps, g = f([rng.rand(1, 7, 7, 1).astype(np.float32)])
np.savez(sys.argv[1], cam=np.dot(maps[0], g[0].mean(axis=(0, 1))), spread=np.ptp(maps))
