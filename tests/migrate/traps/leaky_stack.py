"""Weight gradients of a network with leaky units."""
import sys

import numpy as np
from tensorflow import keras
from tensorflow.keras import backend as K

rng = np.random.RandomState(242)
model = keras.Sequential([keras.layers.Dense(5, input_shape=(3,)), keras.layers.LeakyReLU(0.1), keras.layers.Dense(2)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
target = K.placeholder((None, 2))
loss = K.mean(K.square(model.output - target))
f = K.function([model.input, target], K.gradients(loss, model.trainable_weights))
np.savez(sys.argv[1], *f([rng.randn(6, 3), rng.randn(6, 2)]))
