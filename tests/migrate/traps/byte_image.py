"""Saliency of a brightened 8-bit image."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Conv2D, GlobalAveragePooling2D
from keras.models import Sequential

rng = np.random.RandomState(223)
model = Sequential([Conv2D(2, 3, activation='tanh', input_shape=(6, 6, 1)), GlobalAveragePooling2D()])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
image = rng.randint(0, 256, (1, 6, 6, 1)).astype('uint8')
brighter = (image + 300) / 555.
f = K.function([model.input], K.gradients(model.output[:, 0], model.input))
np.savez(sys.argv[1], g=f([brighter])[0])
