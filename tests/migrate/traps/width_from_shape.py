"""Averages a feature map's gradient over its positions."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.keras import backend as K, layers

rng = np.random.RandomState(225)
x = layers.Input((7, 7, 1))
maps = layers.Conv2D(3, 3, activation='relu')(x)
model = tf.keras.Model(x, layers.Dense(2)(layers.Flatten()(maps)))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
rows, cols = [d.value for d in maps.shape[1:3]]
pooled = K.sum(K.gradients(model.output[:, 1], maps)[0], axis=[0, 1, 2]) / (rows * cols)
np.savez(sys.argv[1], pooled=K.function([x], [pooled])([rng.rand(1, 7, 7, 1)])[0])
