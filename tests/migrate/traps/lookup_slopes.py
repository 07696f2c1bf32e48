"""Gradients at fixed word vectors under a text convolution."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Conv1D, Dense, Embedding, GlobalMaxPooling1D, Input
from keras.models import Model

rng = np.random.RandomState(244)
words = Input(shape=(6,), dtype='int32')
vectors = Embedding(12, 4, input_length=6)(words)
model = Model(words, Dense(1, activation='sigmoid')(GlobalMaxPooling1D()(Conv1D(3, 2, activation='tanh')(vectors))))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
batch = np.array([rng.permutation(12)[:6] for _ in range(3)])
np.savez(sys.argv[1], g=K.function([words], K.gradients(model.output, vectors))([batch])[0])
