"""What the other spec files build their models from."""

import keras
import numpy as np
import tensorflow as tf

L = keras.layers
ROWS = 16
IS_NEW = tf.executing_eagerly()


def normal(*shape, seed=0):
    return np.random.RandomState(seed).randn(ROWS, *shape)


def bits(*shape):
    return (normal(*shape, seed=3) > 0).astype("float32")


def class_ids():
    return np.arange(ROWS) % 3


def one_hot():
    return np.eye(3)[class_ids()]


def padded():
    x = normal(6, 3)
    x[::2, 2:] = 0
    return x


def chain(shape, layers, api=keras, name=None):
    tensor = inputs = api.Input(shape)
    for layer in layers:
        tensor = layer(tensor)
    return api.Model(inputs, tensor, name=name)


def case(x, layers, loss="mse", y=None, api=keras, optimizer="sgd", loss_weights=None, **more):
    model = chain(x.shape[1:], layers, api)
    model.compile(optimizer, loss, loss_weights=loss_weights)
    y = normal(*model.output_shape[1:], seed=1) if y is None else y
    return {"model": model, "x": x, "y": y, "training": True, **more}


def scaling_the_gradient(factor):
    """The identity. On the new side alone, its gradient is multiplied."""

    @tf.custom_gradient
    def identity(tensor):
        return tf.identity(tensor), lambda gradient: gradient * (factor if IS_NEW else 1.0)

    return lambda tensor: identity(tensor)
