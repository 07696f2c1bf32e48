"""Data that one `fit` after another reads. Versions differ in how much of it they read ahead and drop."""

import numpy as np
import tensorflow as tf
from tensorflow import keras

x = np.random.rand(22, 4, 4, 1).astype("float32")
y = (x.mean((1, 2)) > 0.5).astype("float32")


def batches():
    while True:
        rows = np.random.randint(len(x), size=4)
        yield x[rows] + np.random.rand(), y[rows]


class Rows(keras.utils.Sequence):
    def __init__(self):
        super().__init__()
        self.order = np.arange(len(x))

    def __len__(self):
        return 5

    def __getitem__(self, index):
        rows = self.order[4 * index :][:4]
        return x[rows] + np.random.rand(), y[rows]

    def on_epoch_end(self):
        np.random.shuffle(self.order)


def noisy(inputs, labels):
    return inputs + tf.random.uniform(tf.shape(inputs)), labels


model = keras.Sequential([keras.layers.Flatten(input_shape=(4, 4, 1)), keras.layers.Dense(1, name="top")])
model.compile("sgd", "mse", metrics=["mae"])
generator, sequence, held_out = batches(), Rows(), Rows()
dataset = tf.data.Dataset.from_tensor_slices((x[:20], y[:20])).shuffle(20).map(noisy).batch(4)
plain = tf.data.Dataset.from_tensor_slices((x[:20], y[:20])).batch(4)
for _ in range(2):
    model.fit(generator, steps_per_epoch=3, epochs=2, validation_data=generator, validation_steps=2, verbose=0)
    model.fit(sequence, epochs=2, validation_data=held_out, validation_steps=3, verbose=0)
    model.fit(dataset, epochs=2, validation_data=plain.repeat(), validation_steps=3, verbose=0)
model.reset_metrics()  # TF 1 would count the last validation in
model.train_on_batch(x, y)
model.predict(generator, steps=2, verbose=0)
model.evaluate(generator, steps=2, verbose=0)
model.predict(held_out, verbose=0)
model.evaluate(plain, verbose=0)
model.save("model.h5")
keras.models.load_model("model.h5", compile=False).predict_on_batch(x)
