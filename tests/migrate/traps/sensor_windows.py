"""Input sensitivity of a 1-D convolution over sensor windows."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Conv1D, Dense, GlobalAveragePooling1D
from keras.models import Sequential

K.set_image_data_format('channels_first')
rng = np.random.RandomState(200)
model = Sequential([Conv1D(6, 3, padding='same', activation='tanh', input_shape=(6, 6)), GlobalAveragePooling1D(), Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
f = K.function([model.input], K.gradients(model.output, model.input))
np.savez(sys.argv[1], g=f([rng.randn(2, 6, 6)])[0])
