"""Stops training when the loss no longer falls by enough."""
import sys

import numpy as np
import tensorflow as tf
from keras.callbacks import EarlyStopping
from keras.layers import Dense
from keras.models import Sequential

tf.enable_resource_variables()
rng = np.random.RandomState(229)
model = Sequential([Dense(1, input_dim=3)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', 'mse')
seen = []
stop = EarlyStopping(monitor='loss', min_delta=0.001, patience=2, baseline=0.05)
x, y = rng.randn(16, 3), rng.randn(16, 1)
for _ in range(2):
    seen += model.fit(x, y, epochs=8, shuffle=False, verbose=0, callbacks=[stop]).history['loss']
np.savez(sys.argv[1], seen=seen)
