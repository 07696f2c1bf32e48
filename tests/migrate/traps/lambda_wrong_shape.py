"""A Lambda with a list for its shape."""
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


x = rs.randn(8, 6, 4).astype('float32')
i = Input((6, 4))
m = Model(i, Dense(2)(Lambda(lambda v: K.sum(v, axis=1), output_shape=[4])(i)))
fill(m)
out = K.function([i], [m.output] + K.gradients(K.sum(K.square(m.output)), i))([x])
np.savez(sys.argv[1], *out)
