"""Each kind of random op trains a weight of its own. On TF 2, the argument "changed" changes each of them."""

import sys

import numpy as np
import tensorflow as tf

IS_OLD = tf.__version__.startswith("1.")
more = int(sys.argv[1] == "changed" and not IS_OLD)
v1 = tf.compat.v1
generator = tf.random.experimental.Generator.from_seed(5 + IS_OLD)
classes = np.int64([[1], [7], [3]])
rows = np.linspace(-1, 1, 12, dtype="float32").reshape(3, 4)
image = np.linspace(0, 1, 400, dtype="float32").reshape(1, 20, 20, 1)


def key():
    return tf.random.uniform([2], maxval=2**30, dtype=tf.int32)


def sampled(loss, count=5, range_max=20, sampler=None):
    def noisy(weight):
        table = tf.sin(np.arange(80, dtype="float32").reshape(20, 4)) * weight
        values = sampler and sampler(classes, 1, count, True, range_max)
        return loss(
            table, tf.zeros(20), tf.constant(classes), tf.constant(rows), count, range_max, sampled_values=values
        )

    return noisy


def unigram(*arguments):
    return tf.random.fixed_unigram_candidate_sampler(*arguments, distortion=0.75 + more, unigrams=list(range(1, 21)))


def gamma(weight):
    """Its gradient goes through the draw."""
    alpha = tf.exp(weight) + more
    return tf.random.gamma([3], alpha) if IS_OLD else tf.random.stateless_gamma([3, 4], key(), alpha)


def bounded(weight):
    from tensorflow.python.ops import random_ops

    return weight * random_ops.parameterized_truncated_normal(
        [2, 4], [0.0, 1.0], 1.0, [6.0, -1.0], 9.0 - 8.5 * more * np.float32([0, 1])
    )


def box(weight):
    where = {"image_size": [50, 60, 3], "bounding_boxes": [[[0.1, 0.1, 0.9, 0.9]]], "area_range": (0.1, 1 - more / 2)}
    if IS_OLD:
        return weight * tf.image.sample_distorted_bounding_box(**where)[2]
    return weight * tf.image.stateless_sample_distorted_bounding_box(**where, seed=key())[2]


def pooled(weight):
    return tf.nn.fractional_max_pool(tf.sin(9 * image * weight), [1, 1.4 + more / 4, 1.7, 1], overlapping=True)[0]


def in_a_loop(weight):
    """The iterations do not wait for each other."""
    return weight + tf.map_fn(lambda factor: factor * tf.random.normal([7, 4], mean=more), tf.range(40.0) / 40)


NOISES = {
    "nce": sampled(tf.nn.nce_loss, count=5 + more),
    "softmax": sampled(tf.nn.sampled_softmax_loss, count=4, range_max=20 - more),
    "uniform": sampled(tf.nn.nce_loss, count=7, sampler=None if more else tf.random.uniform_candidate_sampler),
    "unigram": sampled(tf.nn.nce_loss, sampler=unigram),
    "gamma": gamma,
    "poisson": lambda weight: weight * tf.random.poisson(shape=[3], lam=[2.0, 30.0, 4.0, 5.0 + 3 * more]),
    "binomial": lambda weight: weight * tf.cast(generator.binomial([4], [9.0] * 4, [0.4 + more / 4] * 4), "float32"),
    "generator": lambda weight: weight * generator.normal([5, 4], stddev=1.0 + more),
    "raw": lambda weight: weight * (tf.raw_ops.RandomUniform(shape=[6, 4], dtype=tf.float32) + more),
    "bounded": bounded,
    "box": box,
    "loop": in_a_loop,
    "pooled": pooled,
}
weights = {name: tf.Variable([0.3, 0.5, 0.7, 0.9], name=name) for name in NOISES}
optimizer = v1.train.GradientDescentOptimizer(0.01)


def loss():
    return tf.add_n([tf.reduce_mean(tf.square(NOISES[name](weight))) for name, weight in weights.items()])


def step():
    optimizer.minimize(loss, var_list=list(weights.values()))


if IS_OLD:
    train, session = optimizer.minimize(loss()), v1.Session()
    session.run(v1.global_variables_initializer())
    takes = [lambda: session.run(train)] * 2
else:
    traced = tf.function(step, autograph=False)
    takes = [step, traced]
for take in takes:
    take()
