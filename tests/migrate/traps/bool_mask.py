"""Indexes an output with a mask."""
import sys
import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import backend as K
from tensorflow.keras.models import Model, Sequential
from tensorflow.keras.layers import Dense, Input

tf.enable_resource_variables()
rs = np.random.RandomState(0)
x = rs.randn(8, 4).astype('float32')
c = np.arange(8) % 3
y = np.eye(3, dtype='float32')[c]
t = rs.rand(8).astype('float32')


def fill(net):
    net.set_weights([rs.uniform(0.1, 1, w.shape) - 0.5 * (w.ndim > 1) for w in net.get_weights()])


i = Input((4,))
h = Dense(5, activation='tanh', name='h')(i)
o = Dense(3, name='o')(h)
m = Model(i, o)
fill(m)
out = K.function([m.input], [o[o > 0], tf.where(o[:, 0] > 0, o, -o), tf.norm(o), tf.one_hot(tf.argmax(o, 1), 3)])([x])
np.savez(sys.argv[1], *out)
