"""Pools unit word vectors of padded sentences."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Dense, Embedding, GlobalAveragePooling1D, Input, Lambda
from keras.models import Model

rng = np.random.RandomState(214)
words = Input((5,), dtype='int32')
vectors = Embedding(10, 4, mask_zero=True)(words)
unit = Lambda(lambda v: K.l2_normalize(v, axis=-1))(vectors)
model = Model(words, Dense(2)(GlobalAveragePooling1D()(unit)))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
batch = np.array([[1, 2, 0, 0, 0], [3, 4, 5, 6, 0]])
np.savez(sys.argv[1], y=model.predict(batch))
