import numpy as np
from keras.layers import GRU, Dense, Dropout, GlobalAveragePooling1D
from keras.models import Sequential
from keras.optimizers import RMSprop
from keras.utils import to_categorical

x = np.random.randn(60, 6, 3)
y = to_categorical(x.sum(1).argmax(1))
options = {"reset_after": True, "recurrent_activation": "sigmoid"}
model = Sequential([GRU(5, return_sequences=True, input_shape=(6, 3), **options), Dropout(0.3)])
model.add(GRU(5, return_sequences=True, **options))
model.add(GlobalAveragePooling1D())
model.add(Dense(3, activation="softmax"))
model.compile(RMSprop(0.01), "categorical_crossentropy", metrics=["accuracy"])
model.fit(x[:40], y[:40], batch_size=6, epochs=3, validation_data=(x[40:], y[40:]), verbose=0)
