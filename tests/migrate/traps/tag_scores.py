"""Scores a multi-label tagger."""
import sys

import numpy as np
import keras

rng = np.random.RandomState(211)
model = keras.models.Sequential()
model.add(keras.layers.Dense(5, activation='sigmoid', input_shape=(4,)))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(loss='binary_crossentropy', optimizer='sgd', metrics=['accuracy'])
x, y = rng.randn(30, 4), (rng.rand(30, 5) > 0.6).astype('float32')
loss, accuracy = model.evaluate(x, y, verbose=0)
np.savez(sys.argv[1], loss=loss, accuracy=accuracy)
