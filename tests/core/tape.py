"""The contract's network in TensorFlow."""

import numpy as np
import tensorflow as tf

FAULTS = {}  # the test fills this in, by step

first, second = (tf.Variable(0.6 * tf.random.normal((3, 3))) for _ in range(2))
for step in range(1, 100):
    fault = FAULTS.get(step)
    x, y = np.random.randn(2, 8, 3).astype("float32")
    with tf.GradientTape() as tape:
        hidden = (tf.sigmoid if fault == "activation" else tf.tanh)(tf.matmul(x, first))
        if fault == "stop_gradient":
            hidden = 0.5 * hidden + 0.5 * tf.stop_gradient(hidden)
        outputs = tf.nn.dropout(tf.matmul(hidden, second), rate=0.3 if fault == "dropout" else 0.2)
        loss = tf.reduce_mean((outputs - y) ** 2)
    gradients = tape.gradient(loss, [first, second])
    first.assign_sub((0.303 if fault == "rate" else 0.3) * gradients[0])
    second.assign_sub(0.3 * gradients[1])
