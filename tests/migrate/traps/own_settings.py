"""Gradient descent on an input, with settings held in a small class."""
import sys

import numpy as np
from keras import backend as K, layers, models

class Settings(object):
    lr, decay, nb_epoch = 0.1, 0.5, 4

rng = np.random.RandomState(240)
model = models.Sequential([layers.Dense(4, activation='softplus', input_shape=(3,)), layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
slope = K.function([model.input], K.gradients(K.sum(K.square(model.output)), model.input))
cfg, x, history = Settings(), rng.randn(2, 3), {'acc': []}
for epoch in range(cfg.nb_epoch):
    x -= cfg.lr / (1 + cfg.decay * epoch) * slope([x])[0]
    history['acc'].append(np.mean(np.abs(model.predict(x))))
np.savez(sys.argv[1], x=x, acc=history['acc'])
