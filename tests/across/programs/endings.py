"""A regression that becomes exact, in a session or by a tape. The first argument says what else it does."""

import sys
import time

import numpy as np
import tensorflow as tf

v1, WHAT, NUMBER = tf.compat.v1, sys.argv[1], float(sys.argv[2]) if sys.argv[2:] else 0
IS_SESSION = tf.__version__.startswith("1.")
random = np.random.RandomState(0)
x, START = random.randn(32, 3).astype("float32"), random.randn(3, 2).astype("float32")
y = x @ random.randn(3, 2).astype("float32")
STEPS = {"schedule": 10**6, "exact": 110, "long": 400}.get(WHAT, 24)
GATHERED = 6 if WHAT == "gather" else 1  # the gradients that one update takes
slope = tf.Variable(START, name="slope")

if IS_SESSION:
    inputs, total, counter = (
        v1.placeholder("float32", [None, 3]),
        v1.placeholder("float32"),
        v1.train.create_global_step(),
    )
    outputs = tf.matmul(inputs, slope)
    (gradient,) = tf.gradients(tf.reduce_mean((outputs - y) ** 2), slope)
    rate = v1.train.exponential_decay(0.5, counter, 5000, 0.5, staircase=True)
    update = v1.train.GradientDescentOptimizer(rate).apply_gradients(
        [(total if GATHERED > 1 else gradient, slope)], counter
    )
    session = v1.Session()
    session.run(v1.global_variables_initializer())
    for _ in range(STEPS // GATHERED):
        gathered = [session.run(gradient, {inputs: x}) for _ in range(GATHERED if GATHERED > 1 else 0)]
        session.run(update, {total: np.mean(gathered, 0)} if gathered else {inputs: x})
    session.run(outputs, {inputs: x[:5]})
else:
    decay = NUMBER if WHAT == "schedule" else 0.5
    optimizer = tf.keras.optimizers.SGD(
        tf.keras.optimizers.schedules.ExponentialDecay(0.5, 5000, decay, staircase=True)
    )
    for _ in range(STEPS // GATHERED):
        gathered = []
        for _ in range(GATHERED):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((tf.matmul(x, slope) - y) ** 2)
            gathered.append(tape.gradient(loss, slope))
        optimizer.apply_gradients([(tf.add_n(gathered) / (NUMBER if WHAT == "gather" else 1), slope)])
    tf.function(lambda rows: tf.matmul(rows, slope) * ([1, NUMBER] if WHAT == "predict" else 1))(x[:5])

if WHAT == "crash":
    raise ImportError("No module named 'plots'")
if WHAT == "serve":
    time.sleep(3600)
