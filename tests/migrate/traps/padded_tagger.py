"""The loss of a sequence tagger on padded sentences."""
import sys

import numpy as np
from keras.layers import Dense, Embedding, SimpleRNN, TimeDistributed
from keras.models import Sequential

rng = np.random.RandomState(213)
model = Sequential([Embedding(9, 4, mask_zero=True), SimpleRNN(5, return_sequences=True),
                    TimeDistributed(Dense(3, activation='softmax'))])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', 'categorical_crossentropy')
words = np.array([[0, 0, 3, 4, 1], [2, 5, 0, 0, 0], [7, 8, 1, 2, 6]])
tags = np.eye(3)[rng.randint(3, size=(3, 5))]
np.savez(sys.argv[1], loss=model.evaluate(words, tags, verbose=0), p=model.predict(words))
