"""The output's gradient at every layer of a stack."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.keras import backend as K

rng = np.random.RandomState(230)
model = tf.keras.Sequential([tf.keras.layers.Dense(4, 'tanh', input_shape=(3,)), tf.keras.layers.Dense(4, 'tanh'),
                             tf.keras.layers.Flatten(), tf.keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
flat = [l.output for l in model.layers[:-1] if len(getattr(l, 'output_shape', ())) == 2]
f = K.function([model.input], K.gradients(model.output, [model.input] + flat))
np.savez(sys.argv[1], *f([rng.randn(2, 3)]))
