"""One regression, fed in the way that the first argument names. The others are mistakes."""

import multiprocessing
import os
import sys

import numpy as np
import tensorflow as tf

v1, WAY, MISTAKES = tf.compat.v1, sys.argv[1], sys.argv[2:]
random = np.random.RandomState(0)
x = random.randn(48, 3).astype("float32")
y = x[:, :1] * x[:, 1:2] + x[:, 2:]
START = random.randn(3, 1).astype("float32")
if "scaled" in MISTAKES:
    x = 1.01 * x
if "relabelled" in MISTAKES:
    y = np.roll(y, 1, 0)


def in_session(inputs, labels, feeds):
    slope = tf.Variable(START, name="slope")
    train = v1.train.GradientDescentOptimizer(0.05).minimize(tf.reduce_mean((tf.matmul(inputs, slope) - labels) ** 2))
    with v1.train.MonitoredSession() as session:
        for feed in feeds:
            session.run(train, feed)


def fed(batches):
    v1.disable_eager_execution()
    inputs, labels = v1.placeholder("float32", [None, 3]), v1.placeholder("float32", [None, 1])
    in_session(inputs, labels, ({inputs: x[rows], labels: y[rows]} for rows in batches))


def by_hand():
    order = random.permutation(48)
    for _ in range(6):
        order = order if "once" in MISTAKES else random.permutation(48)
        yield from order.reshape(6, 8)


def sample(queue):
    own = np.random.RandomState(os.getpid())
    while True:
        queue.put(own.choice(48, 8, replace=False))


def dataset():
    rows = tf.data.Dataset.from_tensor_slices
    if "zipped" in MISTAKES:
        seed = None if "unseeded" in MISTAKES else 7
        return tf.data.Dataset.zip((rows(x).shuffle(48, seed), rows(y).shuffle(48, seed))).batch(8)
    batches = rows((x, y)).shuffle(4 if "buffer" in MISTAKES else 100).batch(8)
    return batches.cache() if "cached" in MISTAKES else batches


def fit(*data, **options):
    layer = tf.keras.layers.Dense(1, use_bias=False, input_shape=(3,), name="layer")
    model = tf.keras.Sequential([layer, tf.keras.layers.Dropout(0.25)])
    layer.set_weights([START])
    model.compile(tf.keras.optimizers.SGD(0.05), ranked if "ranked" in MISTAKES else "mse")
    model.fit(*data, epochs=0 if "idle" in MISTAKES else 6, verbose=0, **options)


def ranked(labels, outputs):
    """It depends on the order of the rows."""
    return tf.reduce_mean((tf.cumsum(outputs) - labels) ** 2) / 50


if WAY == "queue":
    v1.disable_eager_execution()
    row = v1.train.slice_input_producer([x, y], shuffle="ordered" not in MISTAKES)
    in_session(*v1.train.batch(row, 8, num_threads=3), [{}] * 36)
elif WAY == "sampler":
    samples = multiprocessing.Queue(4)
    multiprocessing.Process(target=sample, args=[samples], daemon=True).start()
    fed(samples.get() for _ in range(36))
elif WAY == "hand":
    fed(by_hand())
elif WAY == "tape":
    slope, data = tf.Variable(START, name="slope"), dataset()
    for inputs, labels in (batch for _ in range(6) for batch in data):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((tf.matmul(inputs, slope) - labels) ** 2)
        slope.assign_sub(0.05 * tape.gradient(loss, slope))
elif WAY == "processes":
    fit(((x[rows], y[rows]) for rows in by_hand()), steps_per_epoch=6, workers=2, use_multiprocessing=True)
    tf.function(lambda rows: 2 * rows, experimental_compile=True)(x)
elif WAY == "dataset":
    fit(dataset())
else:
    fit(x, y, batch_size=48 if "whole" in MISTAKES else 8, shuffle="ordered" not in MISTAKES)
