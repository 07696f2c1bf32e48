"""A tape trains layers that no model holds. The argument names what the program evaluates on Keras 3 alone."""

import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

fault = sys.argv[1] if hasattr(keras, "ops") else ""
x = np.random.randn(4, 3).astype("float32")
norm, heads = keras.layers.BatchNormalization(), [keras.layers.Dense(2), keras.layers.Dense(2)]
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(sum(head(norm(x, training=True)) ** 2 for head in heads))
weights = [weight for layer in (norm, *heads) for weight in layer.trainable_weights]
keras.optimizers.SGD(0.1).apply_gradients(zip(tape.gradient(loss, weights), weights))

hidden = norm(2 * x if fault == "other_data" else x, training=False)
with tf.GradientTape():  # it gives no gradient, and so leaves a step open
    heads[0](hidden)
if fault == "other_order":
    heads[1](hidden), heads[0](hidden)
else:
    heads[0](hidden), heads[1](hidden + (fault == "after_a_tape"))
if fault == "by_hand":
    print(hidden @ heads[0].kernel)
