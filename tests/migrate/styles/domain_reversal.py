"""Domain-adversarial training in tf.keras with a layer that reverses the gradient."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras


class Reverse(keras.layers.Layer):
    def __init__(self, strength, **kwargs):
        super(Reverse, self).__init__(**kwargs)
        self.strength = strength

    def call(self, inputs):
        @tf.custom_gradient
        def flip(x):
            return tf.identity(x), lambda dy: -self.strength * dy
        return flip(inputs)


def main(path):
    tf.enable_resource_variables()
    rs = np.random.RandomState(114)
    inputs = keras.Input(shape=(6,))
    features = keras.layers.Dense(8, activation=tf.nn.tanh, name='features')(inputs)
    label = keras.layers.Dense(3, activation='softmax', name='label')(features)
    domain = keras.layers.Dense(1, activation='sigmoid', name='domain')(Reverse(0.7)(features))
    model = keras.Model(inputs, [label, domain])
    model.set_weights([rs.randn(*w.shape) * 0.5 for w in model.get_weights()])
    model.compile(tf.train.GradientDescentOptimizer(0.1), ['sparse_categorical_crossentropy', 'binary_crossentropy'])
    x, y, d = rs.randn(16, 6), rs.randint(3, size=16), np.arange(16) % 2
    logs = [model.train_on_batch(x, [y, d]) for _ in range(4)]
    backend = keras.backend
    pull = backend.function([inputs], backend.gradients(tf.log(domain), [features]))([x])[0]
    np.savez(path, logs=logs, pull=pull, kernel=model.get_layer('features').get_weights()[0])


if __name__ == '__main__':
    main(sys.argv[1])
