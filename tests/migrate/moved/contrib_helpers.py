"""The helpers of tf.contrib that have a home. With the same seed, the initializers draw the same numbers."""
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
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    np.savez(sys.argv[1], *session.run(nest.flatten([weights, penalties, layers.flatten(weights[2]), batch])))
