"""Input gradients of recurrent models chosen from a table."""
import sys

import numpy as np
from keras import backend as K, layers, models

CELLS = {'plain': layers.SimpleRNN, 'lstm': layers.LSTM}
rng = np.random.RandomState(201)
x, out = rng.randn(3, 5, 2), {}
for name in sorted(CELLS):
    model = models.Sequential([CELLS[name](4, input_shape=(5, 2)), layers.Dense(1)])
    model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
    out[name] = K.function([model.input], K.gradients(model.output, model.input))([x])[0]
np.savez(sys.argv[1], **out)
