"""The helpers of tf.contrib that have a home. With the same seed, the initializers draw the same numbers."""
import glob
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib import layers
from tensorflow.contrib.framework import nest

small = 0.25
initializers = [
    layers.xavier_initializer(seed=1),
    layers.xavier_initializer_conv2d(False, 2),
    layers.variance_scaling_initializer(seed=3),
    layers.variance_scaling_initializer(1.5, "FAN_OUT", uniform=True, seed=4),
]
weights = [tf.get_variable("w%d" % at, (2, 3, 5), initializer=each) for at, each in enumerate(initializers)]
penalties = [layers.l2_regularizer(small + 0.5)(weights[0]), layers.l1_regularizer(scale=small)(weights[1])]
rows = tf.data.Dataset.range(6).apply(tf.contrib.data.map_and_batch(lambda x: x * 2, 3))
batch = rows.make_one_shot_iterator().get_next()
slopes = tf.gradients(layers.recompute_grad(lambda x: tf.sin(x) * x)(tf.identity(weights[3])), weights[3])
tf.Variable(7, name="global_step", dtype=tf.int64, trainable=False)
writer = tf.contrib.summary.create_file_writer("logs")
with writer.as_default(), tf.contrib.summary.always_record_summaries():
    write = tf.contrib.summary.scalar("penalty", penalties[0])
with tf.Session() as session, writer.as_default():
    session.run(tf.global_variables_initializer())
    tf.contrib.summary.initialize()
    session.run(write)
    session.run(tf.contrib.summary.flush())
    events = tf.train.summary_iterator(glob.glob("logs/*")[0])
    logged = [[event.step, each.simple_value] for event in events for each in event.summary.value]
    results = session.run(nest.flatten([weights, penalties, layers.flatten(weights[2]), batch, slopes]))
    np.savez(sys.argv[1], *results, logged=logged)
