"""A VAE with add_loss, a sampling Lambda and nested models."""
import sys

import numpy as np
import tensorflow as tf
from keras import backend as K
from keras.layers import Dense, Input, Lambda
from keras.losses import binary_crossentropy
from keras.models import Model

tf.enable_resource_variables()
np.random.seed(2)


def sampling(args):
    mean, log_var = args
    return mean + K.exp(0.5 * log_var) * K.random_normal(shape=(K.shape(mean)[0], K.int_shape(mean)[1]))


inputs = Input(shape=(6,))
hidden = Dense(5, activation="relu")(inputs)
mean, log_var = Dense(2)(hidden), Dense(2)(hidden)
encoder = Model(inputs, [mean, log_var, Lambda(sampling)([mean, log_var])], name="encoder")
latent = Input(shape=(2,))
decoder = Model(latent, Dense(6, activation="sigmoid")(latent), name="decoder")
outputs = decoder(encoder(inputs)[2])
vae = Model(inputs, outputs)
divergence = -0.5 * K.sum(1 + log_var - K.square(mean) - K.exp(log_var), axis=-1)
vae.add_loss(K.mean(6 * binary_crossentropy(inputs, outputs) + divergence))
vae.compile(optimizer="rmsprop")

data = np.random.rand(20, 6)
history = vae.fit(data, epochs=2, batch_size=8, validation_data=(data, None), verbose=0).history
grads = K.function([inputs], K.gradients(vae.total_loss, vae.trainable_weights))([data])
np.savez(sys.argv[1], *grads, layers=len(vae.layers), **history)
