import sys

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
x, y = rng.randn(32, 4).astype("float32"), rng.randn(32, 1).astype("float32")

rows, labels = tf.placeholder(tf.float32, (None, 4), "rows"), tf.placeholder(tf.float32, (None, 1), "labels")
hidden = tf.layers.dense(rows, 8, tf.tanh, kernel_initializer=tf.glorot_normal_initializer(seed=1), name="hidden")
output = tf.layers.dense(hidden, 1, kernel_initializer=tf.glorot_normal_initializer(seed=2), name="head")
loss = tf.reduce_mean(tf.square(output - labels), name="loss")
train = tf.train.AdamOptimizer(0.01).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(5):
        session.run(train, {rows: x, labels: y})
    tf.train.Saver().save(session, "./model.ckpt")
    gradients = session.run(tf.gradients(loss, [*tf.trainable_variables(), rows]), {rows: x, labels: y})
np.savez(sys.argv[1], *gradients)
