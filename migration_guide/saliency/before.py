import sys

import keras
import numpy as np
from keras import backend as K

rng = np.random.RandomState(0)
images = rng.randn(2, 8, 8, 1).astype("float32")
image = keras.Input((8, 8, 1))
features = keras.layers.Conv2D(4, 3, activation="relu", name="conv")(image)
scores = keras.layers.Dense(3, activation="softmax")(keras.layers.Flatten()(features))
model = keras.Model(image, scores)
model.set_weights([rng.normal(0, 0.2, w.shape) for w in model.get_weights()])

conv = model.get_layer("conv").output
gradients = K.gradients(model.output[:, 2], [model.input, conv])
maps, by_input, by_maps = K.function([model.input, K.learning_phase()], [conv, *gradients])([images, 0])

saliency = np.abs(by_input).max(-1)
cam = np.maximum((maps * by_maps.mean((1, 2), keepdims=True)).sum(-1), 0)
np.savez(sys.argv[1], saliency=saliency, cam=cam)
