"""A program for Keras 2.2.4, in which `migrate` pins the layers, the loss, the optimizer and the loop."""

import keras
import numpy as np
from keras import layers

x, y = np.random.rand(24, 5, 3), np.random.randint(3, size=24)
model = keras.Sequential()
model.add(layers.GRU(4, input_shape=(5, 3), kernel_regularizer=keras.regularizers.l2(0.01)))
model.add(layers.Dense(4, use_bias=False))
model.add(layers.BatchNormalization())
model.add(layers.Dropout(0.2))
model.add(layers.Dense(3, activation="softmax"))
model.compile(keras.optimizers.RMSprop(lr=0.01, clipnorm=0.5), "sparse_categorical_crossentropy", metrics=["acc"])
model.fit(x, y, batch_size=8, epochs=2, validation_split=1 / 3, verbose=0)
model.predict(x[:4])
