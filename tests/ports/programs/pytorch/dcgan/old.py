import numpy as np
import tensorflow as tf

layers = tf.layers


def generate(z):
    with tf.variable_scope("g"):
        x = tf.nn.dropout(layers.dense(z, 2 * 2 * 6, tf.nn.relu), rate=0.2)
        x = layers.conv2d_transpose(tf.reshape(x, [-1, 2, 2, 6]), 4, 3, 2, "same", activation=tf.nn.relu)
        return layers.conv2d_transpose(x, 2, 4, 2, "same", activation=tf.tanh)


def judge(x):
    with tf.variable_scope("d", reuse=tf.AUTO_REUSE):
        x = tf.nn.leaky_relu(layers.conv2d(x, 4, 4, 2, "same", name="first"))
        x = tf.nn.leaky_relu(layers.conv2d(x, 4, 3, 1, "same", name="second"))
        return layers.dense(layers.flatten(x), 1, name="logit")


def entropy(logits, label):
    return tf.losses.sigmoid_cross_entropy(label * tf.ones_like(logits), logits)


real, z = tf.placeholder(tf.float32, [None, 8, 8, 2]), tf.placeholder(tf.float32, [None, 5])
on_fake = judge(generate(z))
d_loss = entropy(judge(real), 1.0) + entropy(on_fake, 0.0)
d_train = tf.train.GradientDescentOptimizer(0.1).minimize(d_loss, var_list=tf.trainable_variables("d"))
g_train = tf.train.GradientDescentOptimizer(0.1).minimize(entropy(on_fake, 1.0), var_list=tf.trainable_variables("g"))
images = np.tanh(np.random.randn(24, 8, 8, 2))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for batch in np.split(images, 3):
        session.run(d_train, {real: batch, z: np.random.normal(size=(8, 5))})
        session.run(g_train, {z: np.random.normal(size=(8, 5))})
