"""A distance layer that declares an axis which it drops."""
import sys
import numpy as np
import tensorflow as tf
import keras
from keras import backend as K
from keras.models import Model, Sequential
from keras.layers import Dense, Input, Lambda

tf.enable_resource_variables()
rs = np.random.RandomState(0)
x = rs.randn(8, 4).astype('float32')
c = np.arange(8) % 3
y = np.eye(3, dtype='float32')[c]
t = rs.rand(8).astype('float32')


def fill(net):
    net.set_weights([rs.uniform(0.1, 1, w.shape) - 0.5 * (w.ndim > 1) for w in net.get_weights()])


a = Input((4,))
b = Input((4,))
d = Dense(3)
m = Model([a, b], Lambda(lambda v: K.sum(K.square(v[0] - v[1]), axis=1), output_shape=lambda s: (s[0][0], 1))([d(a), d(b)]))
fill(m)
m.compile('sgd', 'mse')
out = [m.train_on_batch([x, -x], t)]
np.savez(sys.argv[1], *out)
