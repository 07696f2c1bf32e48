"""Fits directions with a cosine objective."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow import keras

tf.enable_resource_variables()
rng = np.random.RandomState(219)
model = keras.Sequential([keras.layers.Dense(3, input_shape=(4,))])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
config = {'optimizer': 'sgd', 'loss': 'cosine_similarity'}
model.compile(**config)
h = model.fit(rng.randn(16, 4), rng.randn(16, 3), epochs=3, shuffle=False, verbose=0)
np.savez(sys.argv[1], loss=h.history['loss'], kernel=model.get_weights()[0])
