"""Gradients and weights of bare layers in eager mode, with no model and no `fit`. It runs on TF 1.15 too."""

import tensorflow as tf

import legacy_grads as lg

tf.compat.v1.enable_eager_execution()

try:
    hidden = tf.compat.v1.layers.Dense(4, activation=tf.tanh, name="hidden")
except AttributeError:  # Keras 3 has no TF 1 layers
    hidden = tf.keras.layers.Dense(4, activation="tanh", name="hidden")
output = tf.keras.layers.Dense(1, name="output")
x = tf.constant([[1.0, 2.0, 3.0], [0.5, -1.0, 0.0]])
y = tf.constant([[1.0], [0.0]])


def loss():
    return tf.reduce_mean(tf.square(output(hidden(x)) - y))


# The layers have no weights until `loss` first calls them, so pass the layers themselves.
gradients = lg.from_function(loss, [hidden, output])
print(gradients)
for name, weight in zip(gradients, hidden.trainable_weights + output.trainable_weights):
    print(f"\n{name}\nweight:\n{weight.numpy()}\ngradient:\n{gradients[name]}")
