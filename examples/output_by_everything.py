"""The gradient of a model's output with respect to every weight, every layer and the input."""

import numpy as np
from tensorflow import keras

import legacy_grads as lg

model = keras.Sequential(
    [
        keras.layers.Dense(12, activation="tanh", name="first"),
        keras.layers.Dense(8, activation="tanh", name="second"),
        keras.layers.Dense(1, activation="sigmoid", name="score"),
    ]
)
x = np.random.RandomState(0).rand(4, 8)

gradients = lg.gradients(model, x, wrt=["weights", "layers", "inputs"])
print(gradients)
print("The gradient with respect to the first row:", gradients["input"][0])
