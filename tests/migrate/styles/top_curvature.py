"""The largest Hessian eigenvalue of the loss, by power iteration on Hessian-vector products."""
import sys

import numpy as np
import tensorflow as tf

K = tf.keras.backend
L = tf.keras.layers
rs = np.random.RandomState(106)
X, Y = rs.randn(20, 5), rs.randint(2, size=(20, 1))

model = tf.keras.Sequential([
    L.Dense(6, activation=tf.tanh, input_shape=[5], kernel_regularizer=tf.keras.regularizers.l2(1e-2)),
    L.Dense(1, activation='sigmoid')])
model.set_weights([rs.randn(*w.shape) * .6 for w in model.get_weights()])

params = model.trainable_weights
labels = tf.placeholder(tf.float32, [None, 1])
loss = K.mean(K.binary_crossentropy(labels, model.output)) + tf.add_n(model.losses)
vs = [K.placeholder(shape=K.int_shape(p)) for p in params]
inner = tf.add_n([tf.reduce_sum(g * tf.stop_gradient(v)) for g, v in zip(K.gradients(loss, params), vs)])
hvp = K.function([model.input, labels] + vs, K.gradients(inner, params))

v = [rs.randn(*K.int_shape(p)) for p in params]
estimates = []
for _ in range(8):
    hv = hvp([X, Y] + v)
    norm = np.sqrt(sum((h ** 2).sum() for h in hv))
    v = [h / norm for h in hv]
    estimates.append(norm)
np.savez(sys.argv[1], estimates=estimates, direction=np.concatenate([a.ravel() for a in v]))
