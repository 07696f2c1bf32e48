"""A GAN whose discriminator is frozen after it is compiled, with batch normalisation on both sides."""
import sys

import numpy as np
import tensorflow as tf
from keras.layers import BatchNormalization, Dense, Dropout, GaussianNoise, Input
from keras.layers.advanced_activations import LeakyReLU
from keras.models import Model, Sequential
from keras.optimizers import Adadelta, RMSprop

tf.enable_resource_variables()
np.random.seed(3)
judge = Sequential([Dense(6, input_dim=4, activation="tanh"), BatchNormalization(momentum=0.8), LeakyReLU(0.2),
                    Dropout(0.3), Dense(1, activation="sigmoid")])
judge.compile(loss="binary_crossentropy", optimizer=RMSprop(0.01, clipvalue=0.05), metrics=["accuracy"])
maker = Sequential([Dense(5, input_dim=3, activation="tanh"), BatchNormalization(), GaussianNoise(0.1), Dense(4)])
judge.trainable = False
z = Input(shape=(3,))
combined = Model(z, judge(maker(z)))
combined.compile(loss="binary_crossentropy", optimizer=Adadelta(clipnorm=0.1))

log = []
for step in range(3):
    noise = np.random.normal(0, 1, (8, 3))
    log += judge.train_on_batch(np.random.rand(8, 4), np.ones((8, 1)))
    log += judge.train_on_batch(maker.predict(noise), np.zeros((8, 1)))
    log.append(combined.train_on_batch(noise, np.ones(8)))
np.savez(sys.argv[1], *(combined.get_weights() + judge.get_weights()), log=log)
