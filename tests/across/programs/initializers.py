"""Tiny weights. Those named "same_..." have one distribution on all versions, and "other_..." another on TF 2."""

import keras
import numpy as np
import tensorflow as tf
from keras import initializers as inits
from keras import layers

IS_OLD = tf.__version__.startswith("1.")
np.random.rand(3 * IS_OLD)  # so that NumPy gives the sides other numbers
randn, uniform = np.random.randn, np.random.uniform


def either(old, new):
    return old if IS_OLD else new


def by(draw):
    return lambda shape, dtype=None, **unused: tf.cast(draw(tuple(shape)), "float32")


def of_unit_norm(shape):
    values = randn(*shape)
    return values / np.linalg.norm(values)


def normal(stddev, mean=0.0):
    return inits.RandomNormal(mean, stddev)


NAMES = ("glorot_uniform", "glorot_normal", "he_normal", "he_uniform", "lecun_normal", "orthogonal", "uniform")
KERNELS = {  # by name: the shape and the initializer
    **{f"same_{name}_{rows}_{units}": ((rows, units), name) for name in NAMES for rows, units in ((3, 2), (3, 1))},
    "same_single": ((1, 1), "glorot_uniform"),
    "same_pair": ((2, 1), "he_normal"),
    "same_by_numpy": ((3, 2), either(by(lambda shape: 0.1 * randn(*shape[::-1]).T), normal(0.1))),
    "same_by_hand": ((3, 2), either(by(lambda shape: 1 - 2 * np.random.rand(*shape)), inits.RandomUniform(-1, 1))),
    "same_by_op": ((3, 2), either(by(lambda shape: 1 + tf.random.normal(shape) / 50), normal(0.02, 1.0))),
    "same_normalised": ((3, 2), by(of_unit_norm)),
    "other_spread": ((3, 2), normal(either(0.1, 0.11))),
    "other_mean": ((3, 2), normal(0.1, either(0.0, 0.02))),
    "other_kind": ((3, 2), either("glorot_uniform", "glorot_normal")),
    "other_tails": ((3, 2), either(normal(0.1), inits.TruncatedNormal(0.0, 0.1))),
    "other_fan": ((3, 2), either("glorot_uniform", "he_uniform")),
    "other_gain": ((3, 2), inits.Orthogonal(either(1.0, 1.1))),
    "other_than_orthogonal": ((3, 2), either("orthogonal", "glorot_normal")),
    "other_by_numpy": ((3, 2), by(lambda shape: uniform(-0.1, either(0.1, 0.12), shape))),
    "other_pair": ((2, 1), by(lambda shape: either(0.1, 0.2) * randn(*shape))),
    "other_single": ((1, 1), normal(either(0.1, 0.11))),
    "other_than_drawn": ((1, 1), either("glorot_uniform", "ones")),
}
ids = keras.Input((3,))
steps = layers.Conv1D(2, 2, name="same_conv")(layers.Embedding(4, 2, name="same_embedding")(ids))
parts = [layers.LSTM(2, recurrent_activation="sigmoid", unroll=True, name="same_lstm")(steps)]
for name, ((rows, units), initializer) in KERNELS.items():
    columns = layers.Lambda(lambda x, rows=rows: x[:, :rows], output_shape=(rows,))(ids)
    parts.append(layers.Dense(units, use_bias=False, kernel_initializer=initializer, name=name)(columns))
model = keras.Model(ids, layers.Concatenate()(parts))
model.compile(keras.optimizers.SGD(0.01), "mse")
model.train_on_batch(np.arange(12).reshape(4, 3) % 4, np.ones((4, model.output_shape[1])))
