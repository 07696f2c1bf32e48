"""The gradient of a class score of InceptionV3 with respect to the input and one layer, with the learning phase set.

Pass `imagenet` as the first argument to download the trained weights. Without it they are random.
"""

import sys

import numpy as np
from tensorflow import keras

import legacy_grads as lg

model = keras.applications.InceptionV3(weights=sys.argv[1] if len(sys.argv) > 1 else None)
image = np.random.RandomState(0).uniform(-1, 1, (1, 299, 299, 3))

# `training` takes the place of K.set_learning_phase, for this call alone.
gradients = lg.gradients(model, image, of=lg.output(346), wrt=[lg.inputs(), lg.layers("mixed10")], training=False)
print(gradients)
