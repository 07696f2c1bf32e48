"""An autoencoder with a penalty on its code."""
import sys

import numpy as np
import tensorflow as tf
from keras import regularizers
from keras.layers import Dense, Input
from keras.models import Model

tf.enable_resource_variables()
rng = np.random.RandomState(209)
inp = Input(shape=(6,))
code = Dense(3, activation='sigmoid', activity_regularizer=regularizers.l1(0.02))(inp)
model = Model(inp, Dense(6)(code))
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile('sgd', 'mse')
x = rng.rand(16, 6)
h = model.fit(x, x, batch_size=8, epochs=3, shuffle=False, verbose=0)
np.savez(sys.argv[1], loss=h.history['loss'], kernel=model.get_weights()[0])
