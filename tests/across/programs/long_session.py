"""A session that trains for 3,000 steps by its counter, and evaluates now and then. Its arguments are mistakes."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
MISTAKES = sys.argv[1:]


def unless(mistake, right, wrong):
    return wrong if mistake in MISTAKES else right


rows = np.random.randn(256, 4).astype("float32")
labels = rows[:, :3].argmax(1)
x, y = tf.placeholder(tf.float32, [None, 4], "x"), tf.placeholder(tf.int64, [None], "y")
keep = tf.placeholder(tf.float32, (), "keep")
hidden, top = (tf.Variable(tf.random_normal(shape), name=name) for name, shape in [("hidden", (4, 8)), ("top", (8, 3))])
logits = tf.matmul(tf.nn.dropout(tf.tanh(tf.matmul(x, hidden)), rate=1 - keep), top)
loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits), name="loss")
accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), y), tf.float32), name="accuracy")
smoothing = tf.Variable(0.001, trainable=False, name="smoothing")
loss = tf.add(loss, smoothing * tf.reduce_sum(top**2), name="total")
counter = tf.train.get_or_create_global_step()
rate = tf.train.piecewise_constant(counter, [np.int64(unless("schedule", 2000, 2060))], [0.01, 0.001])
train = tf.train.AdamOptimizer(rate).minimize(loss, counter)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    step = 0
    while step < unless("short", 3000, 2900):
        batch = np.random.randint(256, size=16)
        scale = 3 if step == unless("data", -1, 1501) else 1
        session.run([train, accuracy], {x: scale * rows[batch], y: labels[batch], keep: 0.8})
        step += 1
        if step == unless("setting", -1, 2990):
            smoothing.load(0.002)
        if step % 500 == 0:
            assert session.run(counter) == step
            print(session.run([loss, accuracy], {x: rows, y: labels, keep: unless("dropout", 1, 0.8)}))
