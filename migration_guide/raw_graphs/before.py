import sys

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
x, y, start = rng.randn(8, 4), rng.randn(8, 1), rng.randn(4, 1).astype("float32")

rows, labels = tf.placeholder(tf.float32, (None, 4)), tf.placeholder(tf.float32, (None, 1))
with tf.variable_scope("net"):
    kernel = tf.get_variable("kernel", initializer=start)
    bias = tf.get_variable("bias", (1,), initializer=tf.zeros_initializer())
loss = tf.losses.mean_squared_error(labels, tf.tanh(tf.matmul(rows, kernel) + bias)) / 1e5
train = tf.train.AdamOptimizer(0.05).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(5):
        session.run(train, {rows: x, labels: y})
    np.savez(sys.argv[1], *session.run([kernel, bias]))
