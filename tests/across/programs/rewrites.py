"""Rewrites whose weights are made in another order, or laid out in another way.

The arguments name the case, and the mistake that the new side makes. TF 1 runs the old form, and TF 2 the new.
"""

import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

layers = keras.layers
IS_OLD = tf.__version__.startswith("1.")
CASE = sys.argv[1]
MISTAKE = "" if IS_OLD else "".join(sys.argv[2:])
RANDOM = np.random.RandomState(0)
X, Y = RANDOM.randn(16, 4).astype("float32"), RANDOM.randn(16, 3).astype("float32")
FIRST, SECOND, CELL = (0.4 * RANDOM.randn(*shape).astype("float32") for shape in ((4, 3), (4, 3), (5, 12)))


def fit(inputs, outputs, x=X):
    model = keras.Model(inputs, outputs)
    model.compile(keras.optimizers.SGD(0.1, 0.9), "mse")
    model.fit(x, Y, batch_size=8, epochs=100, verbose=0)


def train(predict, variables=None):
    """In a session, or else with a tape."""
    if IS_OLD:
        step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean((predict() - Y) ** 2))
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            for _ in range(200):
                session.run(step)
        return
    for _ in range(200):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((predict() - Y) ** 2)
        weights = variables or tape.watched_variables()
        for weight, gradient in zip(weights, tape.gradient(loss, weights)):
            weight.assign_sub(0.1 * gradient)


def towers():
    """They are made in the other order, from values that the program brings."""
    inputs = keras.Input((4,))
    values = (SECOND, FIRST) if MISTAKE == "values" else (FIRST, SECOND)
    activations = "tanh", "softsign" if MISTAKE == "activation" else "sigmoid"
    order = (0, 1) if IS_OLD else (1, 0)
    made = {
        at: layers.Dense(3, activations[at], kernel_initializer=keras.initializers.Constant(values[at]))(inputs)
        for at in order
    }
    fit(inputs, layers.Dense(3)(layers.Multiply()([made[0], made[1]])))


def twins():
    """Three towers that only their inputs tell apart."""
    inputs = [keras.Input((4,)) for _ in range(3)]
    made = {at: layers.Dense(5, "tanh")(inputs[at]) for at in ((0, 1, 2) if IS_OLD else (2, 0, 1))}
    fit(inputs, layers.Dense(3)(layers.Add()([made[at] for at in range(3)])), [X, X**2, np.sin(3 * X)])


def noisy():
    """Each tower has its own dropout and its own batch normalisation, and the two are concatenated."""
    inputs = keras.Input((4,))

    def tower():
        return layers.BatchNormalization()(layers.Dropout(0.3)(layers.Dense(5, "tanh")(inputs)))

    towers = [tower(), tower()][:: 1 if IS_OLD else -1]
    fit(inputs, layers.Dense(3)(layers.Concatenate()(towers)))


def fused():
    """Three layers become one, whose result is split, before a layer of their shape."""
    inputs = keras.Input((4,))
    if IS_OLD:
        value, query, key = (layers.Dense(4)(inputs) for _ in range(3))
    else:
        whole = layers.Dense(12)(inputs)
        query, key, value = whole[:, :4], whole[:, 4:8], whole[:, 8:]
    gate = layers.Activation("softmax" if MISTAKE else "sigmoid")(layers.Subtract()([query, key]))
    fit(inputs, layers.Dense(3)(layers.Dense(4, "tanh")(layers.Multiply()([gate, value]))))


def bare():
    """Unnamed variables, made last to first, of which the new side holds two transposed."""
    shapes = [(4, 4), (4,), (4, 4), (4,), (4, 3)]
    if IS_OLD:
        w1, b1, w2, b2, w3 = (tf.Variable(tf.random.normal(shape)) for shape in shapes)
        return train(lambda: tf.tanh(tf.tanh(X @ w1 + b1) @ w2 + b2) @ w3)
    w3, b2, w2, b1, w1 = (tf.Variable(tf.random.normal(shape[::-1])) for shape in shapes[::-1])

    def predict():
        hidden = tf.tanh(tf.matmul(tf.tanh(tf.matmul(X, w1) + b1), w2, transpose_b=True) + b2)
        return (0.9 if MISTAKE else 1) * hidden @ tf.transpose(w3)

    train(predict)


def two_cells():
    """A cell for each direction becomes one layer, in a model that `fit` trains."""
    steps = X.reshape(16, 2, 2)
    inputs = keras.Input((2, 2))
    if IS_OLD:
        cells = [tf.nn.rnn_cell.BasicLSTMCell(3) for _ in range(2)]
        _, states = tf.nn.bidirectional_dynamic_rnn(*cells, tf.constant(steps), dtype=tf.float32)
        return train(lambda: tf.layers.dense(tf.concat([state.h for state in states], 1), 3))
    model = keras.Model(inputs, layers.Dense(3)(layers.Bidirectional(layers.LSTM(3))(inputs)))
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.fit(steps, Y, batch_size=16, epochs=200, shuffle=False, verbose=0)


def lstm():
    """One kernel becomes two, with the gates in another order, and the forget bias moves into the weights."""
    steps = X.reshape(16, 2, 2)
    if IS_OLD:
        cell = tf.nn.rnn_cell.LSTMCell(3, initializer=tf.constant_initializer(CELL))
        return train(lambda: tf.nn.dynamic_rnn(cell, tf.constant(steps), dtype=tf.float32)[0][:, -1])
    i, j, f, o = np.split(CELL, 4, 1)
    kernel, constant = CELL if MISTAKE == "gates" else np.hstack([i, f, j, o]), keras.initializers.Constant
    layer = layers.LSTM(
        3,
        kernel_initializer=constant(kernel[:2]),
        recurrent_initializer=constant(kernel[2:]),
        unit_forget_bias=MISTAKE != "bias",
    )
    layer(steps)
    train(lambda: layer(steps), layer.trainable_weights)


def gru():
    """Two kernels are joined, and split the other way."""
    steps = X.reshape(16, 2, 2)
    if IS_OLD:
        cell = tf.nn.rnn_cell.GRUCell(3, bias_initializer=tf.zeros_initializer())
        return train(lambda: tf.nn.dynamic_rnn(cell, tf.constant(steps), dtype=tf.float32)[0][:, -1])
    layer = layers.GRU(3, reset_after=False)
    layer(steps)
    train(lambda: layer(steps), layer.trainable_weights)


globals()[CASE]()
