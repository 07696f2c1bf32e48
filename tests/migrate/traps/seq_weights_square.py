"""One weight a row, with as many rows as steps."""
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


x = rs.randn(8, 8, 4)
i = Input((8, 4))
m = Model(i, Dense(2)(i))
fill(m)
m.compile('sgd', 'mse')
out = [m.train_on_batch(x, x[:, :, :2], sample_weight=t)]
np.savez(sys.argv[1], *out)
