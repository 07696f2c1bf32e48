"""A saturated softmax before a dropout layer."""
import sys
import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import backend as K
from tensorflow.keras.models import Model, Sequential
from tensorflow.keras.layers import Dense, Dropout

tf.enable_resource_variables()
rs = np.random.RandomState(0)
x = rs.randn(8, 4).astype('float32')
c = np.arange(8) % 3
y = np.eye(3, dtype='float32')[c]
t = rs.rand(8).astype('float32')


def fill(net):
    net.set_weights([rs.uniform(0.1, 1, w.shape) - 0.5 * (w.ndim > 1) for w in net.get_weights()])


m = Sequential([Dense(3, input_dim=4, activation='softmax'), Dropout(0.)])
fill(m)
m.compile('sgd', 'categorical_crossentropy')
out = [m.train_on_batch(x * 100, y)]
np.savez(sys.argv[1], *out)
