import sys

import keras
import numpy as np
import tensorflow as tf

import legacy_grads as lg

rng = np.random.RandomState(0)
x, y = rng.randn(32, 4).astype("float32"), rng.randn(32, 1).astype("float32")

# Keras's session
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
by_input = lg.gradients(model, x, wrt=lg.inputs())["input"]

# A raw graph
kernel = tf.Variable(tf.ones((4, 1)))
optimizer = keras.optimizers.SGD(0.1)


@tf.function
def train(rows, labels):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.matmul(rows, kernel) - labels))
    optimizer.apply_gradients([(tape.gradient(loss, kernel), kernel)])
    return loss


losses = [train(x, y) for _ in range(5)]
np.savez(sys.argv[1], by_input=by_input, losses=losses, kernel=kernel.numpy())
