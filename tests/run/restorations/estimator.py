"""The Estimator of each era, custom and canned."""

import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
rng = np.random.RandomState(0)
rows, labels = {"x": rng.rand(12, 2).astype("f")}, rng.randint(2, size=12)


def input_fn():
    return tf.data.Dataset.from_tensor_slices((rows, labels)).batch(4)


def model_fn(features, labels, mode):
    slope = v1.get_variable("slope", initializer=[0.5, -1.0], use_resource=True)
    loss = tf.reduce_mean((tf.reduce_sum(features["x"] * slope, 1) - tf.cast(labels, "float32")) ** 2)
    step = v1.train.AdamOptimizer(0.1).minimize(loss, v1.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)


custom = tf.estimator.Estimator(model_fn, "custom").train(input_fn)
canned = tf.estimator.LinearClassifier([tf.feature_column.numeric_column("x", 2)], "canned").train(input_fn)
found = {"custom.slope": custom.get_variable_value("slope"), "canned.loss": canned.evaluate(input_fn)["loss"]}
np.savez(sys.argv[1], **found)
