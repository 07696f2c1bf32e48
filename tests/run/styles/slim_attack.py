"""A fast gradient sign attack on a slim network, with flags, a checkpoint and tf.app.run."""
import sys

import numpy as np
import tensorflow as tf
import tensorflow.contrib.slim as slim
from tensorflow.contrib.layers.python.layers import initializers

tf.app.flags.DEFINE_float("eps", 0.1, "step size")
FLAGS = tf.app.flags.FLAGS
tf.logging.set_verbosity(tf.logging.ERROR)


def main(argv):
    rng = np.random.RandomState(7)
    x, y = tf.placeholder(tf.float32, [None, 6, 6, 2]), tf.placeholder(tf.int64, [None])
    with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm, weights_regularizer=slim.l2_regularizer(0.1),
                        weights_initializer=initializers.xavier_initializer(seed=1)):
        net = slim.max_pool2d(slim.repeat(x, 2, slim.conv2d, 3, [3, 3], scope="conv"), 2)
    logits = tf.contrib.layers.fully_connected(tf.contrib.layers.flatten(net), 3, activation_fn=None,
                                               weights_initializer=tf.contrib.layers.xavier_initializer(False, seed=2))
    tf.losses.sparse_softmax_cross_entropy(y, logits)
    loss = tf.losses.get_total_loss()
    train = slim.learning.create_train_op(loss, tf.train.GradientDescentOptimizer(0.0), clip_gradient_norm=1.0)
    slope, = tf.gradients(loss, x)
    feed = {x: rng.rand(4, 6, 6, 2), y: [0, 1, 2, 1]}
    saver = tf.train.Saver()
    with tf.Session() as sess:
        tf.global_variables_initializer().run()
        sess.run(train, feed)
        saver.save(sess, "./model.ckpt")
    with tf.Session() as sess:
        saver.restore(sess, tf.train.latest_checkpoint("."))
        values = {v.op.name.replace("/", "."): sess.run(v) for v in slim.get_model_variables()}
        np.savez(argv[1], slope=sess.run(slope, feed), attack=sess.run(x + FLAGS.eps * tf.sign(slope), feed), **values)


if __name__ == "__main__":
    tf.app.run()
