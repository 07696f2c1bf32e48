import sys

import keras
import numpy as np
from keras import backend as K

rng = np.random.RandomState(0)
model = keras.Sequential([keras.layers.Conv2D(4, 3, activation="tanh", input_shape=(8, 8, 1))])
model.add(keras.layers.Conv2D(4, 3, activation="tanh", name="deep"))
model.add(keras.layers.GlobalAveragePooling2D())
model.set_weights([rng.normal(0, 0.3, w.shape) for w in model.get_weights()])
start = rng.normal(0, 0.1, (1, 8, 8, 1)).astype("float32")

score = K.mean(model.get_layer("deep").output[:, :, :, 1])
gradient = K.gradients(score, model.input)[0]
gradient /= K.sqrt(K.mean(K.square(gradient))) + 1e-5
step = K.function([model.input], [score, gradient])

image, scores = start, []
for _ in range(10):
    value, direction = step([image])
    image = image + 0.05 * direction
    scores.append(value)
np.savez(sys.argv[1], image=image, scores=scores)
