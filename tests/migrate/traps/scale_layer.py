"""Gradients through a layer with one learned scale per feature."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import Input, Layer

class Scale(Layer):
    def build(self, input_shape):
        self.gamma = self.add_weight('gamma', (input_shape[-1],), initializer='ones')
        super(Scale, self).build(input_shape)

    def call(self, x):
        return K.tanh(x * self.gamma)

rng = np.random.RandomState(220)
x, layer = Input((4,)), Scale()
y = layer(x)
layer.set_weights([rng.randn(4)])
np.savez(sys.argv[1], *K.function([x], K.gradients(K.sum(y), [x, layer.gamma]))([rng.randn(3, 4)]))
