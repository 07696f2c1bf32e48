"""Model specs for the command tests. `import keras` gives the side's Keras."""

import os

import keras
import numpy as np
import tensorflow as tf
from keras.layers import Dense

RANDOM = np.random.RandomState(0)


def linear():
    inputs = keras.layers.Input((2,), name="features")
    model = keras.Model(inputs, Dense(1, use_bias=False, kernel_initializer="ones", name="score")(inputs))
    model.compile("sgd", "mse")
    return model


def gated():
    """Keras 3 changed the slope of hard_sigmoid."""
    inputs = keras.layers.Input((3,))
    model = keras.Model(inputs, Dense(1)(Dense(4, activation="hard_sigmoid", name="gate")(inputs)))
    model.compile("sgd", "mse")
    return model


def awkward():
    """Prints, draws its own data, has automatic names, random layers, ids, and a bias that is only noise."""
    print("from Python")
    os.write(1, b"from C\n")
    layers = tf.keras.layers
    for _ in range(3 if tf.executing_eagerly() else 0):
        layers.Dense(1)
    ids, values = layers.Input((4,), dtype="int32"), layers.Input((3,))
    text = layers.SimpleRNN(3, dropout=0.5, unroll=True)(layers.Embedding(7, 3)(ids))
    joined = layers.Concatenate()([text, layers.GaussianNoise(1.0)(values)])
    joined = layers.Dense(4)(layers.Activation("softplus")(joined))
    hidden = layers.Dropout(0.5)(layers.BatchNormalization()(joined))
    model = tf.keras.Model([ids, values], [layers.Dense(3, activation="softmax")(hidden), layers.Dense(1)(hidden)])
    model.compile("sgd", ["sparse_categorical_crossentropy", "mse"])
    return {"model": model, "training": True}


def streamed():
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, activation="tanh"), tf.keras.layers.Dense(1)])
    x, y = np.random.randn(10, 3), np.random.randn(10)
    return {
        "model": model,
        "x": tf.data.Dataset.from_tensor_slices((x, y)).batch(4).repeat(),
        "steps": 3,
        "loss": "mse",
    }


def off_by_a_thousandth():
    return off_by_a_percent(0.001)


def off_by_a_percent(error=0.01):
    factor = 1 + error if tf.executing_eagerly() else 1.0

    @tf.custom_gradient
    def leaky(tensor):
        return tf.identity(tensor), lambda gradient: factor * gradient

    layers = [Dense(3, name="first"), keras.layers.Lambda(lambda t: leaky(t)), Dense(1, name="last")]
    model = keras.Sequential(layers)
    model.compile("sgd", "mse")
    return model, RANDOM.randn(8, 2), RANDOM.randn(8)


def on_a_kink():
    """One row in a thousand sits just above where a ReLU bends, and in eager mode rounding takes it to zero."""
    is_eager = tf.executing_eagerly()

    def rounded(t):
        large = tf.stop_gradient(tf.reduce_max(t))
        return tf.nn.relu((t + large) - large if is_eager else t)

    dense = Dense(1, use_bias=False, kernel_initializer="ones")
    x = np.ones((1000, 8))
    x[0] = [1, -1, 2.0**-23, 0, 0, 0, 0, 0]
    return {"model": keras.Sequential([dense, keras.layers.Lambda(rounded)]), "x": x}


def without_a_deterministic_kernel():
    from tensorflow.python.framework import config

    assert config.is_op_determinism_enabled() and not config.tensor_float_32_execution_enabled()
    with tf.Graph().as_default():
        tf.random.uniform(())  # under determinism it needs a seed, which this graph was not given
    timed = keras.layers.Lambda(lambda t: t * tf.cast(tf.timestamp() > 0, t.dtype), output_shape=(2,))
    return {"model": keras.Sequential([Dense(2), timed]), "x": RANDOM.randn(4, 3)}


def softmax_without_loss():
    return keras.Sequential([keras.layers.Input((2,)), Dense(3, activation="softmax")])


def broken():
    raise ValueError("no such dataset")


def crashing():
    os.write(2, b"last words\n")
    os._exit(7)


def inception():
    """Seeded weights on a photograph."""
    from skimage import data, transform

    import legacy_grads as lg

    model, random = keras.applications.InceptionV3(weights=None), np.random.RandomState(3)

    def seeded(weight):
        """He's scale keeps the signal alive to the last layer, so that some ReLUs and poolings sit at a kink."""
        shape = tuple(weight.shape)
        if len(shape) > 1:
            return random.randn(*shape) * np.sqrt(2 / np.prod(shape[:-1]))
        return random.uniform(0.8, 1.2, shape) if "variance" in weight.name else 0.1 * random.randn(*shape)

    model.set_weights([seeded(weight) for weight in model.weights])
    image = 2 * transform.resize(data.astronaut(), (299, 299))[None] - 1
    return {"model": model, "x": image, "of": lg.output(346), "wrt": ["weights", "inputs", lg.layers("mixed*")]}
