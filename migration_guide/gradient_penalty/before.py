import sys

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K

tf.enable_resource_variables()  # without them, TF 1's training is not repeatable
rng = np.random.RandomState(0)
real, fake = rng.randn(2, 16, 4).astype("float32")
share = rng.rand(16, 1).astype("float32")
mixed = share * real + (1 - share) * fake
critic = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_shape=(4,)), keras.layers.Dense(1)])
critic.set_weights([rng.normal(0, 0.5, w.shape) for w in critic.get_weights()])
inputs = real_in, fake_in, mixed_in = [keras.Input((4,)) for _ in range(3)]


def wasserstein(sign, score):
    return K.mean(sign * score)


def penalty(_, score):
    slope = K.gradients(score, mixed_in)[0]
    return K.mean(K.square(K.sqrt(K.sum(K.square(slope), axis=1)) - 1))


trainer = keras.Model(inputs, [critic(each) for each in inputs])
trainer.compile(keras.optimizers.SGD(0.01), [wasserstein, wasserstein, penalty], loss_weights=[1, 1, 10])
ones = np.ones((16, 1))
losses = [trainer.train_on_batch([real, fake, mixed], [-ones, ones, ones])[0] for _ in range(5)]
np.savez(sys.argv[1], *critic.get_weights(), losses=losses)
