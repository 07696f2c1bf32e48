import sys

import keras
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
x, y, start = rng.randn(8, 4), rng.randn(8, 1), rng.randn(4, 1).astype("float32")

layer = keras.layers.Dense(1, activation="tanh", kernel_initializer=keras.initializers.Constant(start))
net = keras.Sequential([keras.Input((4,)), layer])
optimizer = keras.optimizers.Adam(0.05, epsilon=1e-8)


@tf.function
def train(rows, labels):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(net(rows) - labels)) / 1e5
    optimizer.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))


for _ in range(5):
    train(x.astype("float32"), y.astype("float32"))
np.savez(sys.argv[1], *net.get_weights())
