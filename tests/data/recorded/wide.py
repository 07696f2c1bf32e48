"""More weights than a recording keeps whole. They repeat, so that the file is small."""

import sys

import numpy as np
import tensorflow as tf

rate = float(sys.argv[1]) if sys.argv[1:] else 0.1
table = tf.Variable(np.tile(np.float32([0.3, -0.7, 0.2, 0.9]), (2**18 + 1, 1)), name="table")
for _ in range(3):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.tanh(table)))
    table.assign_sub(rate * 2**18 * tape.gradient(loss, table))
