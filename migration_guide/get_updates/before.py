import sys

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K

tf.enable_resource_variables()  # without them, TF 1's training is not repeatable
rng = np.random.RandomState(0)
states, rewards = rng.randn(16, 4).astype("float32"), rng.randn(16).astype("float32")
actions = np.eye(3, dtype="float32")[rng.randint(3, size=16)]
model = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_shape=(4,))])
model.add(keras.layers.Dense(3, activation="softmax"))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
optimizer = keras.optimizers.SGD(0.1, momentum=0.9)

taken, reward = K.placeholder((None, 3)), K.placeholder((None,))
loss = -K.mean(K.log(K.sum(model.output * taken, axis=1)) * reward)
updates = optimizer.get_updates(loss=loss, params=model.trainable_weights)
train = K.function([model.input, taken, reward], [loss], updates=updates)

losses = [train([states, actions, rewards])[0] for _ in range(5)]
np.savez(sys.argv[1], *model.get_weights(), losses=losses)
