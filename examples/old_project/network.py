from keras.layers import LSTM, Dense, Embedding
from keras.models import Sequential
from keras.optimizers import RMSprop


def build(words, length):
    model = Sequential()
    model.add(Embedding(words, 8, input_length=length, name="words"))
    model.add(LSTM(8, name="memory"))
    model.add(Dense(1, activation="sigmoid", name="score"))
    model.compile(RMSprop(lr=0.01), "binary_crossentropy", metrics=["accuracy"])
    return model
