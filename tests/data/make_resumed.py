"""Writes resumed.zip: models that were saved in the middle of training, and where the old stack took them from there.

Run `python -m tests.data.make_resumed` from the project's root, on the tf1.15 stack. It uses nothing of legacy-grads.
"""

import tempfile
import zipfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

ROWS, STEPS_BEFORE, STEPS_AFTER = 6, 3, 4


def words(keras, **table):
    """A batch repeats some words and lacks others."""
    L = keras.layers
    return [
        L.Embedding(24, 3, input_length=4, **table),
        L.Flatten(),
        L.Dense(4, use_bias=False, kernel_constraint=keras.constraints.MaxNorm(0.9)),
        L.BatchNormalization(momentum=0.8),
        L.Activation("tanh"),
        L.Dense(2),
    ]


def bounded_words(keras):
    return words(keras, embeddings_constraint=keras.constraints.MaxNorm(0.1, axis=1))


def penalised_words(keras):
    return words(keras, embeddings_regularizer=keras.regularizers.l2(0.1))


def padded(keras):
    L = keras.layers
    return [L.Embedding(24, 3, input_length=4, mask_zero=True), L.BatchNormalization(momentum=0.8), L.Dense(2)]


def images(keras):
    L = keras.layers
    return [
        L.Conv2D(2, 2, use_bias=False, input_shape=(3, 3, 1)),
        L.BatchNormalization(momentum=0.8),
        L.Activation("tanh"),
        L.Flatten(),
        L.Dense(3, activation="tanh"),
        L.BatchNormalization(trainable=False),
        L.Dense(2),
    ]


def nested(keras):
    """Many weights of one shape, whose slots must not be mixed up."""
    L = keras.layers
    inner = [L.Dense(2, input_shape=(3, 2)), L.Dense(2, trainable=False), L.Dense(2, activation="tanh")]
    return [
        L.TimeDistributed(L.Dense(2, trainable=False), input_shape=(3, 2)),
        keras.Sequential(inner),
        L.TimeDistributed(L.Dense(2), trainable=False),
        L.Bidirectional(L.SimpleRNN(2, unroll=True, return_sequences=True), merge_mode="sum", trainable=False),
        L.Bidirectional(L.SimpleRNN(2, unroll=True), merge_mode="sum"),
    ]


def zeros_into_selu(keras):
    L = keras.layers
    dead = L.Dense(2, activation="selu", kernel_initializer="zeros", use_bias=False, input_shape=(3,))
    return [dead, L.Dense(2)]


FALLING = tf.keras.optimizers.schedules.ExponentialDecay(0.05, 2, 0.5, staircase=True)
BOTH = {
    "sgd": (words, "SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True, "decay": 0.1, "clipnorm": 0.5}),
    "rmsprop": (words, "RMSprop", {"lr": 0.01, "epsilon": 1e-3, "decay": 0.1, "clipvalue": 0.05}),
    "adagrad": (words, "Adagrad", {"lr": 0.05, "epsilon": 1e-3, "decay": 0.1}),
    "adadelta": (words, "Adadelta", {"lr": 1.0, "epsilon": 1e-4, "clipnorm": 0.5}),
    "adam": (words, "Adam", {"lr": 0.02, "decay": 0.1, "clipnorm": 0.5, "clipvalue": 0.05}),
    "amsgrad": (words, "Adam", {"lr": 0.02, "beta_2": 0.5, "amsgrad": True}),
    "adamax": (words, "Adamax", {"lr": 0.02, "decay": 0.1}),
    "nadam": (words, "Nadam", {"lr": 0.02}),
    "images": (images, "SGD", {"lr": 0.05, "momentum": 0.9, "clipnorm": 0.5}),
    "padded": (padded, "SGD", {"lr": 0.1}),
    "nested": (nested, "Adam", {"lr": 0.02}),
    "penalised": (penalised_words, "SGD", {"lr": 0.1, "momentum": 0.9, "clipvalue": 0.02}),
}
CASES = {
    "keras224": {
        **BOTH,
        "bounded": (bounded_words, "SGD", {"lr": 0.1}),  # tf.keras refuses it
        "selu": (zeros_into_selu, "Adadelta", {"epsilon": 1e-4}),
    },
    "tf115": {
        **BOTH,
        "ftrl": (
            words,
            "Ftrl",
            {
                "learning_rate": 0.1,
                "l1_regularization_strength": 0.01,
                "l2_regularization_strength": 0.1,
                "l2_shrinkage_regularization_strength": 0.1,
            },
        ),
        "centered": (words, "RMSprop", {"learning_rate": FALLING, "momentum": 0.5, "centered": True}),
    },
}


def start(keras):
    """With resource variables and one thread, Keras 2.2.4 repeats itself."""
    keras.backend.clear_session()
    tf.enable_resource_variables()
    keras.backend.set_session(tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=1)))


def write(keras, path, layers, optimizer, options):
    random, steps = np.random.RandomState(0), STEPS_BEFORE + STEPS_AFTER
    start(keras)
    model = keras.Sequential(layers(keras))
    model.compile(getattr(keras.optimizers, optimizer)(**options), "mse")
    shape = (steps, ROWS, *model.input_shape[1:])
    x = random.randint(0, 24, shape) if len(shape) == 3 and shape[-1] == 4 else random.randn(*shape).astype("float32")
    if layers is padded:
        x[:, :3, 2:] = 0
    y = random.randn(steps, ROWS, *model.output_shape[1:]).astype("float32")
    if layers is not zeros_into_selu:
        model.set_weights([each + random.uniform(-0.1, 0.1, each.shape) for each in model.get_weights()])
        for batch in zip(x[:STEPS_BEFORE], y):
            model.train_on_batch(*batch)
    model.save(f"{path}.h5")

    start(keras)
    model = keras.models.load_model(f"{path}.h5")
    arrays = {"x": x[STEPS_BEFORE:], "y": y[STEPS_BEFORE:]}
    arrays.update({f"before_{i}": each for i, each in enumerate(model.get_weights())})
    for batch in zip(arrays["x"], arrays["y"]):
        model.train_on_batch(*batch)
    arrays.update({f"after_{i}": each for i, each in enumerate(model.get_weights())})
    if "decay" in options and keras is not tf.keras:
        arrays["counts_first"] = counts_first(model, x[0], y[0])
    np.savez(f"{path}.npz", **arrays)


def counts_first(model, x, y):
    """Whether this model's step reads the raised counter. If so, a huge decay stops even the first step."""
    keras.backend.batch_set_value([(model.optimizer.iterations, 0), (model.optimizer.decay, 1e12)])
    if type(model.optimizer).__name__ == "SGD":
        keras.backend.set_value(model.optimizer.momentum, 0)
    before = model.get_weights()[-1]
    model.train_on_batch(x, y)
    return np.array_equal(model.get_weights()[-1], before)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for writer, cases in CASES.items():
            for name, case in cases.items():
                write(keras if writer == "keras224" else tf.keras, f"{folder}/{writer}_{name}", *case)
        with zipfile.ZipFile(Path(__file__).with_name("resumed.zip"), "w", zipfile.ZIP_DEFLATED) as file:
            for path in sorted(Path(folder).iterdir()):
                file.write(path, path.name)
