"""Models that differ between graph and eager mode for no known reason, and some that only seem to."""

import keras
import numpy as np
import tensorflow as tf
from parts import IS_NEW, ROWS, L, case, chain, normal, one_hot, padded, scaling_the_gradient


def _nested(odd):
    inner = chain((4,), [L.Dense(4), odd, L.Dense(4)], name="inner")
    return case(normal(4), [L.Dense(4), chain((4,), [inner, L.Dense(4)], name="outer"), L.Dense(2)])


def nested_forward():
    return _nested(L.Lambda(lambda t: t * (1.001 if IS_NEW else 1), name="odd"))


def nested_backward():
    return _nested(L.Lambda(scaling_the_gradient(1.001), name="odd"))


def in_one_branch():
    inputs = keras.Input((4,))
    shared = L.Dense(4)(inputs)
    branches = [L.Dense(4)(shared), L.Lambda(scaling_the_gradient(2), name="odd")(shared), shared]
    model = keras.Model(inputs, L.Dense(2)(L.Add()(branches)))
    model.compile("sgd", "mse")
    return model


def in_a_subclass():
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.last, self.odd = L.Dense(2), L.Dense(3, activation=scaling_the_gradient(2), name="odd")
            self.first = L.Dense(3)

        def call(self, inputs):
            return self.last(tf.tanh(self.odd(self.first(inputs))))

    return {"model": Net(), "x": normal(4), "y": normal(2), "loss": "mse"}


def in_one_row_of_many():
    """More entries than a trace keeps, in several chunks."""
    x = np.random.RandomState(0).randn(3000, 100)
    layers = [L.Dense(100), L.Lambda(lambda t: t + (0.5 if IS_NEW else 0) * tf.one_hot(77, 100), name="odd")]
    return {**case(x[:ROWS], [*layers, L.Dense(1)]), "x": x, "y": x[:, :1]}


def in_a_setting():
    return case(normal(4), [L.Dense(4), L.BatchNormalization(epsilon=1e-5 if IS_NEW else 1e-3, name="odd")])


def in_a_penalty():
    return case(normal(4), [L.Dense(2, kernel_regularizer=keras.regularizers.l2(0.1 if IS_NEW else 0.2))])


def in_the_gradient_of_the_loss():
    return case(normal(4), [L.Dense(2)], lambda y, out: tf.reduce_mean(tf.square(y - scaling_the_gradient(2)(out)), -1))


def beside_suspects():
    """Holds what several known changes are about, in forms that are the same on both sides."""
    layers = [
        L.SimpleRNN(3, unroll=True, activation=lambda t: tf.clip_by_value(0.2 * t + 0.5, 0.0, 1.0)),
        L.Lambda(lambda t: t * (1.1 if IS_NEW else 1), name="odd"),
        L.Dense(3, activity_regularizer=keras.regularizers.l2(0.01 * (ROWS if IS_NEW else 1))),
        L.BatchNormalization(),
        L.Dense(3, activation="softmax"),
    ]
    return case(padded(), [L.Masking(), *layers], "categorical_crossentropy", one_hot(), sample_weight=np.arange(1, 17))


def several_known():
    inner = chain(
        (4,), [L.Dense(4, activation="hard_sigmoid", name="gate"), L.BatchNormalization(trainable=False)], name="inner"
    )
    last = L.Dense(2, activity_regularizer=keras.regularizers.l2(0.1))
    return case(normal(4), [L.Dense(4), inner, last], sample_weight=np.tile([0.0, 2.0], ROWS // 2))


def noisy():
    recurrent = L.SimpleRNN(3, dropout=0.3, recurrent_dropout=0.3, unroll=True)
    layers = [L.GaussianNoise(1.0), L.SpatialDropout1D(0.3), recurrent, L.GaussianDropout(0.3), L.Dropout(0.5)]

    class Always(L.Dropout):
        def call(self, inputs, training=None):
            return super().call(inputs, training=True)

    return case(normal(3, 2), [*layers, Always(0.5), L.Lambda(lambda t: tf.nn.dropout(t, rate=0.5)), L.Dense(2)])


def sampling():
    return case(normal(4), [L.Dense(4), L.Lambda(lambda t: t + tf.random.normal(tf.shape(t)), name="odd")])


def _kink():
    """The first row sits just above where the ReLU bends, and the new side's rounding takes it to zero."""

    def rounded(t):
        large = tf.stop_gradient(tf.reduce_max(t))
        return tf.nn.relu((t + large) - large if IS_NEW else t)

    return [L.Dense(1, use_bias=False, kernel_initializer="ones"), L.Lambda(rounded)]


def _on_the_kink(layers):
    x = np.ones((100, 8))
    x[0] = [1, -1, 0, 0, 0, 0, 0, 0]
    x[0, 2] = 2.0**-23
    return {"model": chain((8,), layers), "x": x}


def kink():
    return _on_the_kink(_kink())


def exact_tie():
    """The first row sits exactly where the ReLU bends, and the two sides give that point another slope."""
    x = np.ones((100, 8))
    x[0, 4:] = -1
    odd = L.Lambda(lambda t: tf.maximum(t, 0.0) if IS_NEW else tf.nn.relu(t), name="odd")
    return {"model": chain((8,), [L.Dense(1, use_bias=False, kernel_initializer="ones"), odd]), "x": x}


def fault_before_a_kink():
    first = L.Dense(8, use_bias=False, kernel_initializer="identity")
    return _on_the_kink([first, L.Lambda(scaling_the_gradient(1.01), name="odd"), *_kink()])


def renamed_and_reordered():
    """Keras 3 renames a depthwise kernel, and lists a nested model's weights in another order."""
    inner = chain((3, 3, 4), [L.BatchNormalization(), L.Conv2D(2, 1, activation="tanh"), L.BatchNormalization()])
    return case(normal(4, 4, 2), [L.DepthwiseConv2D(2, depth_multiplier=2), inner, L.PReLU(shared_axes=[1, 2])])


def other_width():
    return case(normal(4), [L.Dense(4), L.Dense(4 if IS_NEW else 5, name="odd"), L.Dense(2)])


def other_layers():
    return case(normal(4), [L.Dense(4), *([L.BatchNormalization(name="odd")] if IS_NEW else []), L.Dense(2)])


def other_optimizer():
    return case(normal(4), [L.Dense(2)], optimizer="adadelta")
