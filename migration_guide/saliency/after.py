import sys

import keras
import numpy as np

import legacy_grads as lg

rng = np.random.RandomState(0)
images = rng.randn(2, 8, 8, 1).astype("float32")
image = keras.Input((8, 8, 1))
features = keras.layers.Conv2D(4, 3, activation="relu", name="conv")(image)
scores = keras.layers.Dense(3, activation="softmax")(keras.layers.Flatten()(features))
model = keras.Model(image, scores)
model.set_weights([rng.normal(0, 0.2, w.shape) for w in model.get_weights()])

by_input, by_maps = lg.gradients(model, images, of=lg.output(2), wrt=[lg.inputs(), lg.layers("conv")]).to_list()
maps = keras.Model(model.input, model.get_layer("conv").output).predict(images, verbose=0)

saliency = np.abs(by_input).max(-1)
cam = np.maximum((maps * by_maps.mean((1, 2), keepdims=True)).sum(-1), 0)
np.savez(sys.argv[1], saliency=saliency, cam=cam)
