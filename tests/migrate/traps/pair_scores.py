"""Attention scores between a query and a memory, and their gradient."""
import sys

import numpy as np
from keras import backend as K

rng = np.random.RandomState(221)
query, memory = K.placeholder((None, 3, 4)), K.placeholder((None, 3, 4))
scores = K.softmax(K.batch_dot(query, memory, axes=[2, 2]))
heads = K.reshape(query, (-1, 3, 2, 2))
mixed = K.batch_dot(heads, heads)
loss = K.sum(K.square(scores)) + K.mean(K.square(mixed))
f = K.function([query, memory], [mixed] + K.gradients(loss, [query]))
np.savez(sys.argv[1], *f([rng.randn(2, 3, 4), rng.randn(2, 3, 4)]))
