import sys

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
x, y, start = rng.randn(8, 4), rng.randn(8, 1), rng.randn(4, 1).astype("float32")

kernel, bias = tf.Variable(start), tf.Variable(tf.zeros(1))
optimizer = tf.compat.v1.train.AdamOptimizer(0.05)


def train(rows, labels):
    with tf.GradientTape() as tape:
        loss = tf.compat.v1.losses.mean_squared_error(labels, tf.tanh(tf.matmul(rows, kernel) + bias)) / 1e5
    optimizer.apply_gradients(zip(tape.gradient(loss, [kernel, bias]), [kernel, bias]))


for _ in range(5):
    train(x.astype("float32"), y.astype("float32"))
np.savez(sys.argv[1], kernel, bias)
