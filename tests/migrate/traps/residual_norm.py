"""Saliency through a residual block with stored statistics."""
import sys

import numpy as np
from keras import backend as K, layers as L
from keras.models import Model

rng = np.random.RandomState(245)
x = L.Input((6, 6, 2))
h = L.Activation('relu')(L.BatchNormalization(axis=3)(L.Conv2D(2, 3, padding='same')(x)))
model = Model(x, L.Dense(2)(L.GlobalAveragePooling2D()(L.add([x, h]))))
model.set_weights([rng.uniform(0.5, 1, w.shape) if w.ndim == 1 else rng.randn(*w.shape) for w in model.get_weights()])
f = K.function([x, K.learning_phase()], K.gradients(model.output[:, 1], x))
np.savez(sys.argv[1], g=f([rng.randn(2, 6, 6, 2), 0])[0])
