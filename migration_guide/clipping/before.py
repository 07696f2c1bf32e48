import sys

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K

tf.enable_resource_variables()  # without them, TF 1's training is not repeatable
rng = np.random.RandomState(0)
x, y = rng.randn(32, 4), rng.randn(32, 1)
model = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_shape=(4,)), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])

optimizer = keras.optimizers.SGD(0.1, clipnorm=0.5)
model.compile(optimizer, "mse")
feeds = model.inputs + model.targets + model.sample_weights
clipped = K.function(feeds, optimizer.get_gradients(model.total_loss, model.trainable_weights))([x, y, np.ones(32)])

model.fit(x, y, batch_size=8, epochs=2, shuffle=False, verbose=0)
np.savez(sys.argv[1], *clipped, *model.get_weights())
