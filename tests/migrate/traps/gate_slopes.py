"""Input gradients of an LSTM with its gate function spelled out."""
import sys

import numpy as np
from keras import backend as K
from keras.layers import LSTM, Dense
from keras.models import Sequential

rng = np.random.RandomState(237)
model = Sequential([LSTM(4, recurrent_activation='sigmoid', input_shape=(5, 2)), Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
f = K.function([model.input], K.gradients(model.output, model.input))
np.savez(sys.argv[1], g=f([rng.randn(3, 5, 2)])[0])
