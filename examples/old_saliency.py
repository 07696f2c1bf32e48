"""Written for TF 1.15 and Keras 2.2.4. Run it with `legacy-grads run examples/old_saliency.py`."""

import numpy as np
from keras import backend as K
from keras.layers import Dense
from keras.models import Sequential

np.random.seed(0)
model = Sequential([Dense(8, activation="tanh", input_dim=4), Dense(3, activation="softmax")])
saliency = K.function([model.input, K.learning_phase()], K.gradients(model.output[:, 1], model.input))
print("saliency:", saliency([np.ones((1, 4)), 0])[0].round(4))
