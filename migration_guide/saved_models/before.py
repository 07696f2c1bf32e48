import sys

import keras
import numpy as np
from keras import backend as K

rng = np.random.RandomState(0)
x, y = rng.randn(8, 5, 3), rng.randn(8, 1)

model = keras.Sequential()
model.add(keras.layers.Lambda(lambda x: x / 2, input_shape=(5, 3), name="halve"))
model.add(keras.layers.LSTM(4))
model.add(keras.layers.Dense(1))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.SGD(lr=0.1), "mse")
model.save("model.h5")

model = keras.models.load_model("model.h5")
feeds = model.inputs + model.targets + model.sample_weights
gradients = K.function(feeds, K.gradients(model.total_loss, model.trainable_weights))([x, y, np.ones(8)])
np.savez(sys.argv[1], *gradients, predictions=model.predict(x))
