"""Fine-tunes the head of a network over a frozen normalised base."""
import sys

import numpy as np
import tensorflow as tf
from keras.layers import BatchNormalization, Dense
from keras.models import Sequential

tf.enable_resource_variables()
rng = np.random.RandomState(216)
model = Sequential([Dense(4, input_dim=3), BatchNormalization(), Dense(1)])
model.set_weights([rng.uniform(0.3, 1, w.shape) for w in model.get_weights()])
for layer in model.layers[:-1]:
    layer.trainable = False
model.compile('sgd', 'mse')
model.fit(rng.randn(16, 3) + 2, rng.randn(16), batch_size=8, epochs=2, shuffle=False, verbose=0)
np.savez(sys.argv[1], head=model.layers[-1].get_weights()[0])
