"""Stacked cells from tf.contrib.rnn with a tf.data iterator, a decaying rate and gradient summaries."""
import collections
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib import rnn
from tensorflow.contrib.rnn import GRUCell
from tensorflow.python.layers.core import Dense
from tensorflow.python.ops import rnn_cell, rnn_cell_impl

assert tf.__version__.startswith("1.") and isinstance([], collections.Iterable)
tf.enable_resource_variables()
rng = np.random.RandomState(8)
text = rng.randint(0, 7, (12, 5))
batch = tf.data.Dataset.from_tensor_slices(text).batch(4).repeat().make_one_shot_iterator().get_next()
with tf.variable_scope("model", initializer=tf.random_uniform_initializer(-0.5, 0.5, seed=3)):
    cell = rnn.MultiRNNCell([rnn.DropoutWrapper(rnn_cell.LSTMCell(4, use_peepholes=True), 1.0), GRUCell(4)])
    assert isinstance(cell, rnn_cell_impl.RNNCell)
    outputs, _ = rnn.static_rnn(cell, tf.unstack(tf.one_hot(batch[:, :-1], 7), axis=1), dtype=tf.float32)
    logits = Dense(7)(tf.layers.batch_normalization(tf.stack(outputs, 1), training=True))
loss = tf.losses.sparse_softmax_cross_entropy(batch[:, 1:], logits)
step = tf.train.get_or_create_global_step()
optimizer = tf.train.RMSPropOptimizer(tf.train.exponential_decay(0.1, step, 2, 0.5))
pairs = [(tf.clip_by_norm(g, 0.5), v) for g, v in optimizer.compute_gradients(loss)]
for g, v in pairs:
    tf.summary.histogram(v.op.name + "/gradient", g)
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS) + [g for g, _ in pairs]):
    train = optimizer.apply_gradients(pairs, step)
with tf.train.MonitoredTrainingSession(checkpoint_dir="run") as sess:
    losses = [sess.run([loss, train])[0] for _ in range(4)]
    values = sess.run({v.op.name.replace("/", "."): v for v in tf.trainable_variables()})
np.savez(sys.argv[1], losses=losses, **values)
