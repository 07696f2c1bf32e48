"""One generator round against a discriminator that was frozen after compiling."""
import sys

import numpy as np
import tensorflow as tf
from keras.layers import Dense
from keras.models import Sequential

tf.enable_resource_variables()
rng = np.random.RandomState(215)
G, D = Sequential([Dense(3, input_dim=2)]), Sequential([Dense(1, activation='sigmoid', input_dim=3)])
for model in (G, D):
    model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
D.compile('sgd', 'binary_crossentropy')
D.trainable = False
gan = Sequential([G, D])
gan.compile('sgd', 'binary_crossentropy')
for _ in range(3):
    z = rng.randn(8, 2)
    D.train_on_batch(np.vstack([rng.randn(8, 3) + 2, G.predict(z)]), np.repeat([1., 0.], 8))
    gan.train_on_batch(z, np.ones(8))
np.savez(sys.argv[1], d=D.get_weights()[0], g=G.get_weights()[0])
