"""Three loops in float16, for Keras 2 and Keras 3. All but the first forget half of their scaling on one of them."""

import numpy as np
import tensorflow as tf
from tensorflow import keras

keras.mixed_precision.set_global_policy("mixed_float16")
x = np.random.RandomState(0).randn(64, 4).astype("float32")


def train(name, scale, forgotten=""):
    def through(method, value):
        return getattr(optimizer, method)(value) if hasattr(optimizer, method) and method != forgotten else value

    layer = keras.layers.Dense(4, activation="tanh", name=name)
    optimizer = keras.mixed_precision.LossScaleOptimizer(keras.optimizers.Adam(0.05), initial_scale=scale)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.cast(layer(x), tf.float32) - 0.3 * x))
        loss = through("scale_loss", through("get_scaled_loss", loss))
    gradients = through("get_unscaled_gradients", tape.gradient(loss, layer.trainable_weights))
    optimizer.apply_gradients(zip(gradients, layer.trainable_weights))


train("right", 64 if hasattr(keras, "ops") else 1024)
train("unscaled_only", 256, forgotten="scale_loss")
train("scaled_only", 128, forgotten="get_unscaled_gradients")
