"""The Jacobian of a regression network and the Hessian of its first output."""
import sys

import numpy as np
import tensorflow as tf
from keras.models import Sequential
from keras.layers import Dense
from keras import backend as k

sess = tf.Session()
k.set_session(sess)

N_IN, N_OUT = 4, 3
rs = np.random.RandomState(105)
model = Sequential()
model.add(Dense(10, input_dim=N_IN, kernel_initializer='uniform', activation='sigmoid'))
model.add(Dense(N_OUT, kernel_initializer='uniform'))
sess.run(tf.global_variables_initializer())
for layer in model.layers:
    W, b = layer.get_weights()
    layer.set_weights([rs.randn(*W.shape), rs.randn(*b.shape)])


def jacobian(y, x):
    return tf.stack([tf.gradients(col, x)[0] for col in tf.unstack(y, axis=1)], axis=1)


points = rs.randn(5, N_IN)
J = sess.run(jacobian(model.output, model.input), feed_dict={model.input: points})
H = tf.hessians(model.output[0, 0], model.input)[0].eval({model.input: points[:1]}, session=sess)
print(J.shape, H.shape)
np.savez(sys.argv[1], J=J, H=H.reshape(N_IN, N_IN))
