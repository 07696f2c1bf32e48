import sys

import keras
import numpy as np
import tensorflow as tf

import legacy_grads as lg

rng = np.random.RandomState(0)
x, y = rng.randn(32, 4), rng.randn(32, 1)
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])

optimizer = keras.optimizers.SGD(0.1, global_clipnorm=0.5)
model.compile(optimizer, "mse")
clipped, _ = tf.clip_by_global_norm(lg.gradients(model, x, y).to_list(), optimizer.global_clipnorm)

model.fit(x, y, batch_size=8, epochs=2, shuffle=False, verbose=0)
np.savez(sys.argv[1], *clipped, *model.get_weights())
