"""A network that predicts an energy, with forces as its gradient taken inside a Lambda layer."""
import sys

import numpy as np
import tensorflow as tf
import keras
from keras import backend as K
from keras.layers import Dense, Input, Lambda

tf.enable_resource_variables()
rs = np.random.RandomState(111)


def minus_grad(y, x):
    return Lambda(lambda z: -K.gradients(z[0], z[1])[0], output_shape=K.int_shape(x)[1:], name='force')([y, x])


coords = Input(shape=(3,))
h = coords
for units in (10, 10):
    h = Dense(units, activation='softplus')(h)
energy = Dense(1, name='energy')(h)
model = keras.Model(inputs=coords, outputs=[energy, minus_grad(energy, coords)])
model.set_weights([rs.normal(scale=0.4, size=w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.SGD(0.02), loss={'energy': 'mse', 'force': 'mse'},
              loss_weights={'energy': 0.2, 'force': 1.})

r = rs.randn(32, 3)
history = model.fit(r, [0.5 * (r ** 2).sum(1), -r], batch_size=16, epochs=3, shuffle=False, verbose=0)
e, f = model.predict(r[:4])
np.savez(sys.argv[1], e=e, f=f, loss=history.history['loss'], force_loss=history.history['force_loss'])
