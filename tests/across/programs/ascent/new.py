import sys

import numpy as np
from keras import Input, Model
from keras.layers import Conv2D

from legacy_grads import backend as K

ROUNDS = int(sys.argv[2]) if sys.argv[1:2] == ["--rounds"] else 100000

image = Input((8, 8, 3))
model = Model(image, Conv2D(5, 3, activation="tanh")(Conv2D(4, 3, activation="tanh")(image)))
score = K.mean(model.output[:, :, :, 2])
slope = K.gradients(score, image)[0]
climb = K.function([image], [score, slope / (K.sqrt(K.mean(K.square(slope))) + 1e-5)])
picture = np.random.rand(1, 8, 8, 3)
for _ in range(ROUNDS):
    value, direction = climb([picture])
    picture += 0.05 * direction
print("result", value)
