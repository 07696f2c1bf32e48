"""A TF 1 session graph, and rewrites of it."""

import numpy as np
import tensorflow as tf

RANDOM = np.random.RandomState(0)
X, Y = RANDOM.randn(8, 3).astype("float32"), RANDOM.randn(8, 3).astype("float32")


def session():
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        x = v1.placeholder("float32", (None, 3))
        with v1.variable_scope("net"):
            first, second = v1.get_variable("first", (3, 3)), v1.get_variable("second", (3, 3))
        loss = tf.reduce_mean(tf.square(tf.tanh(x @ first) @ second - Y))
        opened = v1.Session()
        opened.run(v1.global_variables_initializer())
    return {"session": opened, "target": loss, "feed_dict": {x: X}}


def rewrite(names=("first", "second"), activation=tf.tanh):
    first, second = (tf.Variable(tf.zeros((3, 3)), name=name) for name in names)
    return {"fn": lambda: tf.reduce_mean(tf.square(activation(X @ first) @ second - Y)), "variables": [second, first]}


def renamed():
    return rewrite(("a", "b"))


def wrong():
    return tuple(rewrite(activation=tf.nn.softsign).values())


def as_keras():
    dense = tf.keras.layers.Dense
    model = tf.keras.Sequential([dense(3, "tanh", use_bias=False, name="a"), dense(3, use_bias=False, name="b")])
    return {"model": model, "x": X, "y": Y, "loss": "mse"}
