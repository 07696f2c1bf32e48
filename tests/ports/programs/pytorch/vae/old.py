import numpy as np
import tensorflow as tf


def layer(x, size):
    return tf.matmul(x, tf.Variable(tf.random_normal([int(x.shape[1]), size], stddev=0.3))) + tf.Variable(
        tf.zeros(size)
    )


x = tf.placeholder(tf.float32, [None, 6])
hidden = tf.tanh(layer(x, 5))
mean, log_variance = layer(hidden, 3), layer(hidden, 3)
z = mean + tf.exp(log_variance / 2) * tf.random_normal(tf.shape(mean))
error = tf.reduce_sum(tf.square(layer(tf.tanh(layer(z, 5)), 6) - x), 1)
divergence = tf.reduce_sum(mean**2 + tf.exp(log_variance) - tf.stop_gradient(hidden[:, :3]) * log_variance, 1) / 2
train = tf.train.GradientDescentOptimizer(0.02).minimize(tf.reduce_mean(error + divergence))
data = np.random.randn(32, 6).astype("float32")
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(4):
        np.random.shuffle(data)
        for batch in np.split(data, 4):
            session.run(train, {x: batch})
