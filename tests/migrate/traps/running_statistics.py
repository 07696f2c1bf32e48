"""The statistics that a normalisation layer gathers while training."""
import sys

import numpy as np
import keras
import tensorflow as tf

tf.enable_resource_variables()
rng = np.random.RandomState(218)
model = keras.Sequential([keras.layers.BatchNormalization(momentum=0.8, input_shape=(3,)), keras.layers.Dense(1)])
model.layers[1].set_weights([rng.randn(3, 1), rng.randn(1)])
model.compile('sgd', 'mse')
x = 3 * rng.randn(12, 3) + 1
model.fit(x, rng.randn(12, 1), batch_size=4, epochs=2, shuffle=False, verbose=0)
np.savez(sys.argv[1], p=model.predict(x))
