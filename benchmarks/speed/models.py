"""The models, and their data."""

import functools
import os

import numpy as np

LOSS = "sparse_categorical_crossentropy"


def environment(mode):
    """For a process in that mode. Graph mode needs Keras 2."""
    return {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "TF_USE_LEGACY_KERAS": str(int(mode == "graph"))}


@functools.lru_cache(maxsize=None)
def tensorflow(mode):
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
    if mode == "graph":
        tf.compat.v1.disable_eager_execution()
        tf.compat.v1.experimental.output_all_intermediates(True)  # or the recipe could not differentiate a loop twice
    return tf


def mlp(keras):
    layers = [keras.layers.Input((784,)), keras.layers.Dense(128, activation="relu")]
    return keras.Sequential([*layers, keras.layers.Dense(10, activation="softmax")])


def cnn(keras):
    conv, pool = keras.layers.Conv2D, keras.layers.MaxPooling2D
    layers = [keras.layers.Input((32, 32, 3)), conv(32, 3, activation="relu"), pool()]
    layers += [conv(64, 3, activation="relu"), pool()]
    layers += [conv(64, 3, activation="relu"), keras.layers.Flatten(), keras.layers.Dense(64, activation="relu")]
    return keras.Sequential([*layers, keras.layers.Dense(10, activation="softmax")])


def gru(keras):
    layers = [keras.layers.Input((50, 16)), keras.layers.GRU(32)]
    return keras.Sequential([*layers, keras.layers.Dense(10, activation="softmax")])


def inception(keras):
    return keras.applications.InceptionV3(weights=None)


def built(name, mode):
    keras = tensorflow(mode).keras
    keras.backend.clear_session()  # in a larger graph the recipe is slower
    model = globals()[name](keras)
    model.compile("sgd", LOSS)
    return model


def served():
    """The spec of the worker's CNN."""
    return built("cnn", "eager")


def data(model, rows):
    random = np.random.default_rng(0)
    return random.random((rows, *model.input_shape[1:]), np.float32), random.integers(10, size=rows)
