"""A queue runner adds noise to the rows, from two ops. The argument is the second one's seed."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
r = np.random.RandomState(0)
row, label = tf.train.slice_input_producer([r.randn(16, 2).astype("f"), r.randn(16, 1).astype("f")], shuffle=False)
jitters = [tf.random_normal([2], seed=seed) for seed in (5, int(sys.argv[1]))]
rows, labels = tf.train.batch([row + jitters[0] * jitters[1], label], 4)
loss = tf.reduce_mean((tf.layers.dense(tf.nn.dropout(rows, 0.5), 1) - labels) ** 2)
step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.train.MonitoredSession() as session:
    for _ in range(5):
        session.run(step)
