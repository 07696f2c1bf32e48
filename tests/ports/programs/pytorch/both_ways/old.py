"""Two bidirectional GRUs. Three of their biases together have the shape of a kernel. stack: tf2.15"""

import numpy as np
from tensorflow import keras

L = keras.layers
random = np.random.RandomState(0)
x, y = random.randn(16, 5, 3).astype("float32"), random.randn(16, 2).astype("float32")
layers = [L.Bidirectional(L.GRU(3, return_sequences=True)), L.Bidirectional(L.GRU(3)), L.Dense(2)]
model = keras.Sequential([keras.Input((5, 3)), *layers])
model.compile(keras.optimizers.SGD(0.1), "mse")
model.fit(x, y, 8, shuffle=False, verbose=0)
