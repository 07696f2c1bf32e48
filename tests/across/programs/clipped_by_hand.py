"""An optimizer that clips in a loop of the program's, and a metric at a level. With --fixed, neither differs."""

import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

IS_FIXED = "--fixed" in sys.argv
x, y = np.random.randn(40, 4).astype("float32"), np.random.randint(0, 2, (40, 1)).astype("float32")
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, "sigmoid")])
optimizer = keras.optimizers.SGD(0.1, **{} if IS_FIXED and hasattr(keras, "ops") else {"clipnorm": 0.001})
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(tf.square(model(x) - y))
optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))

levels = np.linspace(0.2, 0.8, 7)
metrics = [keras.metrics.TruePositives([0.4, 0.6])] if IS_FIXED else map(keras.metrics.SensitivityAtSpecificity, levels)
model.compile("sgd", "mse", metrics=list(metrics))
model.train_on_batch(x, y)
