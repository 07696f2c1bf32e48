"""Evaluates the model after each batch."""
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
class C(keras.callbacks.Callback):
    def on_batch_begin(self, batch, logs=None):
        self.model.evaluate(x[:2], t[:2], verbose=0)
m.compile('sgd', 'mse')
H = m.fit(x, t, epochs=2, batch_size=2, shuffle=False, callbacks=[C()])
out = [H.history['loss']]
np.savez(sys.argv[1], *out)
