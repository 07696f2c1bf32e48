"""Scores a softmax classifier."""
import sys

import numpy as np
from keras.layers import Dense, Dropout
from keras.models import Sequential
from keras.utils import to_categorical

rng = np.random.RandomState(243)
model = Sequential([Dense(6, activation='relu', input_dim=4), Dropout(0.5), Dense(3, activation='softmax')])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(loss='categorical_crossentropy', optimizer='adam', metrics=['accuracy'])
x, y = rng.randn(32, 4), to_categorical(rng.randint(3, size=32), 3)
loss, acc = model.evaluate(x, y, verbose=0)
np.savez(sys.argv[1], loss=loss, acc=acc, classes=model.predict(x).argmax(axis=-1))
