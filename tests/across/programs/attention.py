"""Two trainings of models with noise of their own, each followed by a direct call. The argument names a fault."""

import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

L = keras.layers
fault, options = sys.argv[1] if hasattr(keras, "ops") else "", {}
if hasattr(keras, "ops") and fault != "unpinned":
    from legacy_grads import pinned

    options = {"kernel_initializer": pinned.drawing_anew("glorot_uniform")}
x = np.random.randn(4, 3, 2).astype("float32")
for _ in range(2):
    inputs = keras.Input((3, 2))
    scale = 0.2 if fault == "noise" else 0.1
    noisy = L.Lambda(lambda t, scale=scale: t + scale * tf.random.normal(tf.shape(t)))(inputs)
    model = keras.Model(inputs, L.Dropout(0.5)(L.MultiHeadAttention(2, 3, **options)(noisy, noisy)))
    model.compile("sgd", "mse")
    model.train_on_batch(x, x)
    model(x, training=fault == "dropout_left_on")
