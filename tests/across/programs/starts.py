"""Each of its variables and draws starts in some way that, on TF 2, the first argument spoils."""

import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

IS_OLD = tf.__version__.startswith("1.")
is_spoilt = sys.argv[1] == "spoilt" and not IS_OLD
random = np.random.RandomState(0)
table, ids = random.randn(9, 4), random.randint(9, size=(8, 1))

evaluate = tf.Session().run if IS_OLD else np.asarray
for _ in range(2):
    if not (IS_OLD or is_spoilt):
        tf.random.set_seed(None)  # which starts the op's stream anew, as a second op did in a graph
    order = evaluate(tf.random.shuffle(np.arange(8), seed=7))


def seeded(seed):
    return keras.initializers.glorot_uniform(seed=seed)


def in_pieces(shape, dtype=None, **unused):
    return tf.concat([tf.random.normal([shape[0], 1]) for _ in range(shape[1])], 1)


vectors = keras.initializers.Constant(np.roll(table, int(is_spoilt), 0))
shared = keras.initializers.glorot_uniform()
layers = [
    keras.Input((1,)),
    keras.layers.Embedding(9, 4, embeddings_initializer=vectors, trainable=False, name="pretrained"),
    keras.layers.Flatten(),
    keras.layers.Dense(4, kernel_initializer=in_pieces, name="pieces"),
    keras.layers.Dense(4, kernel_initializer=seeded(1), name="seeded"),
    keras.layers.Dense(4, kernel_initializer=seeded(1 + is_spoilt), name="twin"),
    keras.layers.Dense(4, kernel_initializer=shared, name="first"),
    keras.layers.Dense(4, kernel_initializer=shared if IS_OLD or is_spoilt else "glorot_uniform", name="second"),
    keras.layers.Dense(4, kernel_initializer="zeros" if is_spoilt else "he_normal", name="loaded"),
    keras.layers.Dense(4, kernel_initializer="identity" if IS_OLD else "he_normal", name="loaded_anew"),
    keras.layers.Dense(1, kernel_initializer="zeros" if is_spoilt else "he_normal", name="zeros"),
]
model = keras.Sequential(layers)
model.get_layer("loaded").set_weights([np.eye(4), np.zeros(4)])
if not IS_OLD:
    model.get_layer("loaded_anew").set_weights([np.eye(4), np.zeros(4)])
model.compile(keras.optimizers.SGD(0.01), "mse")
for _ in range(2):
    model.train_on_batch(ids[order], table[ids[order, 0], :1])
