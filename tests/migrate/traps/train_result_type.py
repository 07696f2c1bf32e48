"""Rounds a reported loss."""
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


m = Sequential([Dense(5, activation='tanh', input_shape=(4,), name='h'), Dense(1, name='o')])
fill(m)
m.compile('sgd', 'mse')
r = m.train_on_batch(x, t)
e = m.evaluate(x, t)
out = [round(r, 3), e.round(3)]
np.savez(sys.argv[1], *out)
