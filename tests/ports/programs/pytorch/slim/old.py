"""A slim autoencoder: batch norm without a scale, two heads on a flattened image, and batch norm before a reshape."""

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
norm = {"normalizer_fn": slim.batch_norm, "normalizer_params": {"decay": 0.9, "updates_collections": None}}

images = tf.placeholder(tf.float32, [None, 4, 4, 1])
features = slim.flatten(slim.conv2d(slim.conv2d(images, 4, 3, **norm), 4, 3))
code = slim.fully_connected(features, 3, tf.tanh) * slim.fully_connected(features, 3, tf.sigmoid)
decoded = tf.reshape(slim.fully_connected(code, 32, **norm), [-1, 4, 4, 2])
loss = tf.reduce_mean(tf.square(slim.conv2d(decoded, 1, 3, activation_fn=None) - images))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

data = np.random.RandomState(0).rand(4, 8, 4, 4, 1)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for batch in data:
        session.run(train, {images: batch})
