import sys

import keras
import numpy as np
from keras import backend as K

rng = np.random.RandomState(0)
x, y = rng.randn(32, 4), rng.randn(32, 1)
weights = rng.choice([0.0, 1.0, 3.0], 32)
model = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_shape=(4,)), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])

model.compile("sgd", "mse")
feeds = model._feed_inputs + model._feed_targets + model._feed_sample_weights
run = K.function(feeds, [model.total_loss, *K.gradients(model.total_loss, model.trainable_weights)])
loss, *gradients = run([x, y, weights])

np.savez(sys.argv[1], *gradients, loss=loss)
