"""A raw graph with flags, a pipeline, batch normalisation and two optimizers, which saves and restores as it goes."""

import os

import numpy as np
import tensorflow as tf

tf.app.flags.DEFINE_string("folder", None, "for checkpoints and summaries")


def main(unused):
    folder = tf.app.flags.FLAGS.folder
    rows = np.random.randn(32, 5).astype("float32")
    x = tf.data.Dataset.from_tensor_slices(rows).shuffle(32).repeat().batch(8).make_one_shot_iterator().get_next()
    hidden = tf.layers.batch_normalization(tf.layers.dense(x, 6), training=True)
    loss = tf.reduce_mean((tf.layers.dense(tf.nn.dropout(tf.nn.relu(hidden), 0.8), 5) - x) ** 2)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        turns = [tf.train.AdamOptimizer(0.01).minimize(loss), tf.train.GradientDescentOptimizer(0.1).minimize(loss)]
    summary, saver = tf.summary.scalar("loss", loss), tf.train.Saver(max_to_keep=1)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.graph.finalize()
        writer = tf.summary.FileWriter(folder, session.graph)
        for step in range(1000):
            writer.add_summary(session.run([turns[step % 2], summary])[1], step)
            if step % 2:
                saver.save(session, os.path.join(folder, "model"), step)
                saver.restore(session, tf.train.latest_checkpoint(folder))


tf.app.run()
