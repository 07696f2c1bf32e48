"""Records the loss after every batch."""
import sys

import numpy as np
import keras
import tensorflow as tf

class Curve(keras.callbacks.Callback):
    points = []

    def on_batch_end(self, batch, logs=None):
        self.points.append(logs.get('loss'))

tf.enable_resource_variables()
rng = np.random.RandomState(228)
model = keras.Sequential([keras.layers.Dense(1, input_shape=(3,))])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', 'mse')
model.fit(rng.randn(16, 3), rng.randn(16, 1), batch_size=4, shuffle=False, verbose=0, callbacks=[Curve()])
np.savez(sys.argv[1], points=Curve.points)
