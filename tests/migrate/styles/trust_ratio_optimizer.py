"""A hand-written optimizer with momentum and a per-layer trust ratio."""
import sys

import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.layers import Dense
from keras.models import Sequential
from keras.optimizers import Optimizer


class TrustSGD(Optimizer):
    def __init__(self, lr=0.02, momentum=0.8, **kwargs):
        super(TrustSGD, self).__init__(**kwargs)
        with K.name_scope(self.__class__.__name__):
            self.iterations = K.variable(0, dtype='int64', name='iterations')
            self.lr = K.variable(lr, name='lr')
        self.momentum = momentum

    def get_updates(self, loss, params):
        self.updates = [K.update_add(self.iterations, 1)]
        velocities = [K.zeros(K.int_shape(p)) for p in params]
        self.weights = [self.iterations] + velocities
        for p, g, v in zip(params, self.get_gradients(loss, params), velocities):
            trust = tf.norm(p) / (tf.norm(g) + K.epsilon())
            new_v = self.momentum * v - self.lr * trust * g
            self.updates += [K.update(v, new_v), K.update(p, p + new_v)]
        return self.updates


tf.enable_resource_variables()
rs = np.random.RandomState(109)
x = rs.randn(30, 4)
y = np.sin(x[:, :2])
model = Sequential([Dense(7, activation='softsign', input_shape=(4,)), Dense(2)])
model.set_weights([rs.randn(*w.shape) / 2 for w in model.get_weights()])
model.compile(loss='mean_squared_error', optimizer=TrustSGD())
hist = model.fit(x, y, epochs=3, batch_size=10, shuffle=False, verbose=0)
np.savez(sys.argv[1], loss=hist.history['loss'], kernel=model.get_weights()[0])
