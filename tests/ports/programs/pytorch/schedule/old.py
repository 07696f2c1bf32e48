import keras
import numpy as np
from keras import layers

x, y = 3 * np.random.randn(48, 10, 2) + 1, np.random.randint(2, size=48)
penalty = keras.regularizers.l2(0.01)
model = keras.Sequential([layers.Conv1D(4, 3, use_bias=False, kernel_regularizer=penalty, input_shape=(10, 2))])
for layer in (layers.BatchNormalization(momentum=0.9), layers.MaxPool1D(3, 2, "same"), layers.Flatten()):
    model.add(layer)
model.add(layers.Dense(1, activation="sigmoid", kernel_regularizer=penalty))
model.compile(keras.optimizers.SGD(0.05, 0.9), "binary_crossentropy")
model.fit(x, y, 16, 3, 0, [keras.callbacks.LearningRateScheduler(lambda epoch: 0.05 * 0.5**epoch)])
print(model.evaluate(x, y, verbose=0))
