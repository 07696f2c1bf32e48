"""A sentiment model of 2018, and the words that matter to it."""

import keras.backend as K
import numpy as np
from keras.layers import LSTM, Dense, Embedding
from keras.models import Sequential
from keras.optimizers import SGD


def build():
    model = Sequential()
    model.add(Embedding(20, 4, input_length=6, name="words"))
    model.add(LSTM(5, name="memory"))
    model.add(Dense(1, activation="sigmoid", name="mood"))
    model.compile(SGD(lr=0.1), "binary_crossentropy")
    rng = np.random.RandomState(0)
    model.set_weights([rng.normal(0, 0.8, w.shape) for w in model.get_weights()])
    return model, rng.randint(20, size=(8, 6)), rng.randint(2, size=(8, 1))


if __name__ == "__main__":
    model, x, y = build()
    slope = K.gradients(model.output, model.get_layer("words").output)[0]
    importance = K.function([model.input, K.learning_phase()], [K.sum(K.abs(slope), axis=-1)])
    print(np.round(importance([x[:1], 0])[0], 3))
