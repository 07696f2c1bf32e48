"""Initializers of its own."""
import sys
import numpy as np
import tensorflow as tf
import keras
from keras import backend as K
from keras.models import Model, Sequential
from keras.layers import Dense

tf.enable_resource_variables()
rs = np.random.RandomState(0)
x = rs.randn(8, 4).astype('float32')
c = np.arange(8) % 3
y = np.eye(3, dtype='float32')[c]
t = rs.rand(8).astype('float32')


def fill(net):
    net.set_weights([rs.uniform(0.1, 1, w.shape) - 0.5 * (w.ndim > 1) for w in net.get_weights()])


def init(shape, dtype=None):
    return K.constant(0.1, shape=shape)
def init2(shape):
    return np.ones(shape)
m = Sequential([Dense(4, input_dim=4, kernel_initializer=init, bias_initializer=init2)])
out = [m.predict(x)]
np.savez(sys.argv[1], *out)
