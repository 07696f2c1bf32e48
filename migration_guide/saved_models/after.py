import sys

import numpy as np

import legacy_grads as lg

rng = np.random.RandomState(0)
x, y = rng.randn(8, 5, 3), rng.randn(8, 1)

model = lg.load("model.h5", custom_objects={"halve": lambda x: x / 2})
gradients = lg.gradients(model, x, y)

print(gradients)
np.savez(sys.argv[1], *gradients.to_list(), predictions=model.predict(x, verbose=0))
