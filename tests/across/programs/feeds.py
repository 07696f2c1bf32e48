"""Each way of feeding a model in turn, for two short epochs, with no seed."""

import argparse
import random

import numpy as np
import tensorflow as tf
from tensorflow import keras

parser = argparse.ArgumentParser()
parser.add_argument("--scale-on-tf2", type=float, default=1.0)
scale = parser.parse_args().scale_on_tf2 if tf.__version__ >= "2" else 1.0

x = np.random.randn(12, 4).astype("float32")
y = np.eye(3, dtype="float32")[[random.randrange(3) for _ in x]]
layers = keras.layers
model = keras.Sequential([keras.Input((4,)), layers.Dense(8, "relu"), layers.Dropout(0.3), layers.Dense(3, "softmax")])
model.compile(keras.optimizers.SGD(0.1, 0.9), "categorical_crossentropy")
spare = keras.Sequential([keras.Input((4,)), layers.Dense(1)], name="spare")
spare.compile("sgd", "mse")


def batches():
    while True:
        rows = np.random.choice(len(x), 4)
        yield x[rows] * scale, y[rows]


class Shuffled(keras.utils.Sequence):
    order = np.arange(len(x))

    def __len__(self):
        return 3

    def __getitem__(self, index):
        rows = self.order[4 * index :][:4]
        return x[rows] + np.random.normal(0, 0.1, (4, 4)), y[rows]

    def on_epoch_end(self):
        self.order = np.random.permutation(len(x))


fit_generator = model.fit_generator if tf.__version__ < "2" else model.fit
model.fit(x, y, batch_size=4, epochs=2, validation_data=(x, y), verbose=0)
fit_generator(batches(), steps_per_epoch=3, epochs=2, verbose=0)
fit_generator(Shuffled(), epochs=2, verbose=0)
rows = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(12).repeat()
rows = rows.map(lambda x, y: (x + tf.random.normal([4], stddev=0.1), y), num_parallel_calls=2)
model.fit(rows.batch(4).prefetch(2), steps_per_epoch=3, epochs=2, verbose=0)
