"""Trains a pair model with a contrastive loss on flat labels."""
import sys

import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.layers import Dense
from keras.models import Sequential

def margin(y_true, y_pred):
    same = y_true[:, 0]
    d = K.sqrt(K.sum(K.square(y_pred), axis=1) + 1e-6)
    return same * d ** 2 + (1 - same) * K.maximum(2 - d, 0) ** 2

tf.enable_resource_variables()
rng = np.random.RandomState(226)
model = Sequential([Dense(3, input_dim=4)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', margin)
model.fit(rng.randn(12, 4), rng.randint(2, size=12), epochs=3, shuffle=False, verbose=0)
np.savez(sys.argv[1], *model.get_weights())
