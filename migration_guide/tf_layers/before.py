import sys

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
x = rng.randn(6, 5, 3).astype("float32")

steps = tf.placeholder(tf.float32, (None, 5, 3))
hidden = tf.contrib.layers.fully_connected(steps, 4)
_, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(2), hidden, dtype=tf.float32)
output = tf.layers.dense(state.h, 1, kernel_regularizer=tf.contrib.layers.l2_regularizer(0.1))
loss = tf.reduce_mean(tf.square(output)) + tf.losses.get_regularization_loss()

with tf.Session() as session:
    for variable in tf.trainable_variables():
        variable.load(rng.normal(0, 0.5, variable.shape.as_list()), session)
    tf.train.Saver().save(session, "./model.ckpt")
    value, gradients = session.run([loss, tf.gradients(loss, [steps, tf.trainable_variables()[-2]])], {steps: x})
np.savez(sys.argv[1], *gradients, loss=value)
