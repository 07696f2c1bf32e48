"""A small training that goes wrong in the way that its argument names."""

import sys
import time

mood = sys.argv[1]
if mood == "idle":
    sys.exit()
if mood == "asking":
    input("How many epochs? ")

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

IS_NEW = not tf.__version__.startswith("2.2.")
weight = tf.Variable(np.random.randn(3, 1))
for step in range(2 if mood == "short" and IS_NEW else 1000):
    x = np.random.RandomState(time.time_ns() % 2**32 if mood == "clock" else step).randn(4, 3)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.matmul(x, weight) ** 2)
    weight.assign_sub(0.1 * tape.gradient(loss, weight))
    if mood == "crashing" and step == 1 and IS_NEW:
        {}["rate"]
