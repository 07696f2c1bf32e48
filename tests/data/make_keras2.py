"""Wrote keras2.zip on tf2.15, as `python make_keras2.py FOLDER`: Keras 2's other formats, and what each model did."""

import sys
from pathlib import Path

import numpy as np
from tensorflow import keras

L = keras.layers
RANDOM = np.random.RandomState(0)


class Scaled(L.Layer):
    def __init__(self, **config):
        super().__init__(**config)
        self.steps = [L.Dense(3), L.Dense(3)]

    def build(self, shape):
        self.offset = self.add_weight(name="offset", shape=(3,), trainable=False)
        self.scale = self.add_weight(name="scale", shape=(3,))

    def call(self, x):
        return self.steps[1](self.steps[0](x)) * self.scale + self.offset


def sequences():
    """Many weights have one shape, so that a wrong order shows."""
    words = keras.Input((4,), dtype="int32")
    x = L.Embedding(5, 3)(words)
    first, second = L.Dense(3, activation="hard_sigmoid"), L.Dense(3, trainable=False)
    x = Scaled()(second(x) - 2 * first(x)[:, ::-1])
    x = L.TimeDistributed(L.Dense(3))(L.Bidirectional(L.GRU(3, return_sequences=True), merge_mode="sum")(x))
    x = L.MultiHeadAttention(1, 3)(x, x)
    return keras.Model(words, L.RNN([L.GRUCell(2), L.GRUCell(2)])(x)), RANDOM.randint(0, 5, (4, 4))


def images():
    inner = keras.Sequential([L.DepthwiseConv2D(2), L.BatchNormalization(), L.Conv2DTranspose(2, 2), L.PReLU()])
    return keras.Sequential([inner, L.Flatten(), L.Dense(2)]), RANDOM.randn(4, 3, 3, 2).astype("float32")


def dense():
    x, normalization = RANDOM.randn(4, 2).astype("float32"), L.Normalization()
    normalization.adapt(x)
    return keras.Sequential([normalization, L.Dense(2, activation="tanh"), L.Dense(2)]), x


class Subclassed(keras.Model):
    """Keras 2 stores `middle` under its name, and the others under `layers`."""

    def __init__(self, **config):
        super().__init__(**config)
        self.first, self.middle, self.end = L.Dense(2, activation="tanh"), L.Dense(2, activation="tanh"), L.Dense(2)

    def call(self, x):
        return self.end(self.middle(self.first(x)))


def save(path, model, x, optimizer):
    y = RANDOM.randn(4, 2)
    model.predict(x, verbose=0)
    for weight in model.weights:
        if weight.dtype.is_floating and "variance" not in weight.name and "mean" not in weight.name:
            weight.assign(0.5 * RANDOM.randn(*weight.shape))
    model.compile(optimizer, keras.losses.Huber(0.5), metrics=["mae"])
    for _ in range(2):
        model.train_on_batch(x, -y)
    model.save(f"{path}.keras")
    if path.name in ("sequences", "images"):
        path.with_suffix(".json").write_text(model.to_json())
        model.save_weights(f"{path}.ckpt")
    before = model.predict(x, verbose=0)
    model.train_on_batch(x, y)
    np.savez(f"{path}.npz", x=x, y=y, before=before, after=model.predict(x, verbose=0))


if __name__ == "__main__":
    folder, optimizers = Path(sys.argv[1]), keras.optimizers
    save(folder / "sequences", *sequences(), "adam")
    save(folder / "images", *images(), optimizers.SGD(0.1, momentum=0.9))
    save(folder / "subclassed", Subclassed(), dense()[1], "rmsprop")
    for each in (
        optimizers.RMSprop(0.1, momentum=0.5, centered=True),
        optimizers.Adagrad(0.1),
        optimizers.Adadelta(1.0, epsilon=0.01),
        optimizers.AdamW(0.1, amsgrad=True),
        optimizers.Adamax(0.1),
        optimizers.Ftrl(0.1),
    ):
        save(folder / f"dense_{type(each).__name__}", *dense(), each)
