import sys

import keras
import numpy as np
from keras import backend as K

rng = np.random.RandomState(0)
x, v = rng.randn(2, 5, 4).astype("float32")
model = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_shape=(4,)), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])

first = K.gradients(model.output, model.input)[0]
along_v = K.gradients(K.sum(first * v), model.input)[0]
hessian = K.stack([K.gradients(first[:, i], model.input)[0] for i in range(4)], axis=1)
found = K.function([model.input], [first, along_v, hessian])([x])

np.savez(sys.argv[1], first=found[0], along_v=found[1], hessian=found[2])
