"""Starts one of its two weights from a checkpoint, which TF 2 scales by the argument."""

import sys

import tensorflow.compat.v1 as tf

scale = 1 if tf.__version__.startswith("1.") else float(sys.argv[1])
with tf.Graph().as_default(), tf.Session() as session:
    tf.raw_ops.SaveV2(prefix="./first", tensor_names=["v"], shape_and_slices=[""], tensors=[[1.5 * scale, 2.0]]).run()
with tf.Graph().as_default(), tf.Session() as session:
    pretrained, fresh = tf.get_variable("pretrained", [2]), tf.get_variable("fresh", [2])
    tf.train.init_from_checkpoint("./first", {"v": "pretrained"})
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum((pretrained * fresh - 1) ** 2))
    session.run(tf.global_variables_initializer())
    for _ in range(3):
        session.run(step)
