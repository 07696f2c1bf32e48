"""A TF 1 session graph and its eager rewrite, as specs for `legacy-grads parity`."""

import numpy as np
import tensorflow as tf

X = np.random.RandomState(0).randn(8, 3).astype("float32")


def in_a_session():
    v1 = tf.compat.v1
    x = v1.placeholder("float32", (None, 3))
    with v1.variable_scope("net"):
        loss = tf.reduce_mean(tf.tanh(x @ v1.get_variable("w", (3, 2))))
    session = v1.Session()
    session.run(v1.global_variables_initializer())
    return {"session": session, "target": loss, "feed_dict": {x: X}}


def eagerly():
    kernel = tf.Variable(tf.zeros((3, 2)), name="kernel")
    return {"fn": lambda: tf.reduce_mean(tf.tanh(X @ kernel)), "variables": [kernel]}
