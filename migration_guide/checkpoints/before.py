import sys

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
x, y = rng.randn(32, 5, 4).astype("float32"), rng.randn(32, 1).astype("float32")

rows, labels = tf.placeholder(tf.float32, (None, 5, 4), "rows"), tf.placeholder(tf.float32, (None, 1), "labels")
with tf.variable_scope("model", initializer=tf.glorot_normal_initializer(seed=1)):
    _, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(8), rows, dtype=tf.float32)
    output = tf.layers.dense(state, 1)
loss = tf.reduce_mean(tf.square(output - labels), name="loss")
train = tf.train.AdamOptimizer(0.01).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(5):
        session.run(train, {rows: x, labels: y})
    tf.train.Saver().save(session, "./model.ckpt")
    gradients = session.run(tf.gradients(loss, [*tf.trainable_variables(), rows]), {rows: x, labels: y})
np.savez(sys.argv[1], *gradients)
