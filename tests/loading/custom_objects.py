"""The user's code behind the `custom` files, written so that every Keras runs it."""

import tensorflow as tf


def scaled(x, factor):
    return x * factor


def cube(x):
    return x * x * x


def quartic_loss(y_true, y_pred):
    return tf.reduce_mean(tf.square(tf.square(y_pred - y_true)), axis=-1)


def largest_error(y_true, y_pred):
    return tf.reduce_max(tf.abs(y_pred - y_true), axis=-1)


def for_keras(keras):
    class Gate(keras.layers.Layer):
        def __init__(self, activation=None, scale_regularizer=None, **kwargs):
            super().__init__(**kwargs)
            self.activation = keras.activations.get(activation)
            self.scale_regularizer = keras.regularizers.get(scale_regularizer)

        def build(self, input_shape):
            options = {"shape": (int(input_shape[-1]),), "initializer": "ones"}
            self.offset = self.add_weight(name="offset", trainable=False, **options)
            self.scale = self.add_weight(name="scale", regularizer=self.scale_regularizer, **options)
            self.built = True

        def call(self, inputs):
            return self.activation(inputs * self.scale + self.offset)

        def get_config(self):
            return {
                **super().get_config(),
                "activation": keras.activations.serialize(self.activation),
                "scale_regularizer": keras.regularizers.serialize(self.scale_regularizer),
            }

    return {
        "Gate": Gate,
        "scaled": scaled,
        "cube": cube,
        "quartic_loss": quartic_loss,
        "largest_error": largest_error,
        "one_hot": lambda ids: tf.one_hot(ids, 3),
        "difference": lambda pair: pair[0] - pair[1],
    }
