"""A large table before a recurrent layer, whose default gates changed after Keras 2.2.4. The table repeats."""

import sys

import keras
import numpy as np

rows = int(sys.argv[1])
gates = {"recurrent_activation": sys.argv[2]} if sys.argv[2:] else {}
table = keras.initializers.Constant(np.tile(np.float32([[0.3, -0.7], [0.2, 0.9]]), (rows // 2, 1)))
model = keras.Sequential(
    [
        keras.layers.Embedding(rows, 2, embeddings_initializer=table, input_shape=(3,)),
        keras.layers.LSTM(2, name="memory", **gates),
    ]
)
model.compile(keras.optimizers.SGD(0.1), "mse")
model.fit(np.random.randint(rows, size=(8, 3)), np.random.randn(8, 2), batch_size=4, epochs=100, verbose=0)
