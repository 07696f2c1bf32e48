"""Per-position class scores and their input gradient."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import *
from keras.models import *

rng = np.random.RandomState(222)
x = Input((6, 2))
h = AveragePooling1D()(Conv1D(4, 3, padding='same', activation='relu')(x))
model = Model(x, Softmax()(Conv1D(3, 1)(h)))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
f = K.function([x], K.gradients(K.sum(model.output[..., 0]), x))
np.savez(sys.argv[1], g=f([rng.randn(2, 6, 2)])[0])
