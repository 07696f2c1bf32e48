"""Raises the weight of a penalty from one epoch to the next."""
import sys

import numpy as np
import tensorflow as tf
from keras import backend as K, layers, models

tf.enable_resource_variables()
rng = np.random.RandomState(232)
beta = 0.0

def penalised(y_true, y_pred):
    return K.mean(K.square(y_true - y_pred) + beta * K.abs(y_pred), axis=-1)

model = models.Sequential([layers.Dense(2, input_dim=3)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', penalised)
x, y = rng.randn(8, 3), rng.randn(8, 2)
for beta in (0.5, 1.0, 2.0):
    model.fit(x, y, shuffle=False, verbose=0)
np.savez(sys.argv[1], *model.get_weights())
