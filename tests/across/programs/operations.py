"""One network as a session on TF 1, and as a tape on TF 2, where the first argument plants a fault."""

import sys

import numpy as np
import tensorflow as tf

fault, style = sys.argv[1:] if tf.executing_eagerly() else ("", "session")
random = np.random.RandomState(0)
X, Y = random.randn(8, 4).astype("float32"), np.eye(3, dtype="float32")[np.arange(8) % 3]
shapes = {"first": (4, 6), "second": (6, 5), "scores": (5, 3)}
weights = [tf.Variable(random.randn(*shape).astype("float32"), name=name) for name, shape in shapes.items()]


def loss_of(x, step):
    hidden = tf.tanh(x @ weights[0]) if style == "session" else 2 * tf.sigmoid(2 * x @ weights[0]) - 1
    hidden = tf.nn.dropout(hidden, rate=0.25)
    inner = hidden @ weights[1]
    if fault == "activation":
        inner = tf.nn.relu(inner)  # activation
    if fault != "activation":
        inner = tf.nn.elu(inner)  # right
    if fault == "cut":
        inner = tf.stop_gradient(inner)  # cut
    if fault == "late":
        inner = inner * tf.where(step > 1, 0.9, 1.0)  # late
    logits = inner @ weights[2]
    if style == "session":
        return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(Y, logits))
    losses = -tf.reduce_sum(Y * tf.nn.log_softmax(logits), 1)
    return tf.reduce_mean(losses)


def train(step):
    with tf.GradientTape() as tape:
        loss = loss_of(tf.constant(X), step)
    for weight, gradient in zip(weights, tape.gradient(loss, weights, unconnected_gradients="zero")):
        weight.assign_sub(0.1 * gradient)


if style == "session":
    x = tf.placeholder("float32", (None, 4))
    update = tf.train.GradientDescentOptimizer(0.1).minimize(loss_of(x, 0))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(4):
            session.run(update, {x: X})
else:
    take = tf.function(train) if style == "function" else train
    for step in range(4):
        take(tf.constant(step))
