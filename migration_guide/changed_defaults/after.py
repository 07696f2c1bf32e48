import sys

import keras
import numpy as np

from legacy_grads import backend as K
from legacy_grads import pinned

rng = np.random.RandomState(0)
x, y = rng.randn(16, 5, 3), np.eye(3)[rng.randint(3, size=16)]

model = keras.Sequential([keras.Input((5, 3))])
model.add(keras.layers.LSTM(4, return_sequences=True, recurrent_activation=K.hard_sigmoid))
model.add(keras.layers.GRU(4, recurrent_activation=K.hard_sigmoid, reset_after=False))
model.add(keras.layers.Dense(4, activation=K.hard_sigmoid))
model.add(keras.layers.Dense(3, activation="softmax"))
model.compile(pinned.RMSprop(0.01), pinned.loss("categorical_crossentropy"))

model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.layers[-1].set_weights([rng.normal(0, 2, (4, 3)), np.array([0, 0, -30])])  # the last class saturates
losses = model.fit(x, y, epochs=3, shuffle=False, verbose=0).history["loss"]
np.savez(sys.argv[1], *model.get_weights(), losses=losses)
