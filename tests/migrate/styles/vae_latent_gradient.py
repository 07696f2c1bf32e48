"""A variational autoencoder whose loss captures the latent tensors, and that loss's gradient at the mean."""
import sys

import numpy as np
import tensorflow as tf
from keras import backend as K, objectives
from keras.layers import Input, Dense, Lambda
from keras.models import Model

tf.enable_resource_variables()
original_dim, latent_dim = 12, 2
rs = np.random.RandomState(112)

x = Input(shape=(original_dim,))
eps = Input(shape=(latent_dim,))
h = Dense(8, activation='relu')(x)
mu = Dense(latent_dim)(h)
log_sigma = Dense(latent_dim)(h)
z = Lambda(lambda t: t[0] + K.exp(t[1]) * t[2])([mu, log_sigma, eps])
decoded = Dense(original_dim, activation='sigmoid')(Dense(8, activation='relu')(z))


def elbo(target, reconstruction):
    recon = original_dim * objectives.binary_crossentropy(target, reconstruction)
    kl = 0.5 * K.sum(K.exp(2 * log_sigma) + K.square(mu) - 1. - 2 * log_sigma, axis=1)
    return recon + kl


vae = Model([x, eps], decoded)
vae.set_weights([0.25 * rs.randn(*w.shape) for w in vae.get_weights()])
vae.compile(optimizer='rmsprop', loss=elbo)
data, noise = (rs.rand(20, original_dim) > .5).astype('float32'), rs.randn(20, latent_dim)
log = vae.fit([data, noise], data, batch_size=10, epochs=3, shuffle=False, verbose=0)
at_mean = K.function([x, eps], K.gradients(K.mean(elbo(x, decoded)), mu))([data, noise])[0]
np.savez(sys.argv[1], loss=log.history['loss'], codes=Model(x, mu).predict(data), at_mean=at_mean)
