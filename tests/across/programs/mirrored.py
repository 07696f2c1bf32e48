"""A fit under a MirroredStrategy, with the argument as its loss's weight."""

import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

with tf.distribute.MirroredStrategy().scope():
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
    model.compile("sgd", "mse", loss_weights=[float(sys.argv[1])])
x = np.random.randn(8, 3).astype("float32")
model.fit(x, x[:, :2], 4, verbose=0)
