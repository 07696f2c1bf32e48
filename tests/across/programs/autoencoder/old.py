import sys

import numpy as np
from keras import Input, Model
from keras import backend as K
from keras.layers import Dense, Lambda

ROUNDS = int(sys.argv[2]) if sys.argv[1:2] == ["--rounds"] else 100000


def sample(pair):
    mean, log_variance = pair
    return mean + K.exp(0.5 * log_variance) * K.random_normal(K.shape(mean))


seen = Input((6,))
mean, log_variance = Dense(2, name="mean")(seen), Dense(2, name="log_variance")(seen)
drawn = Dense(6, name="decoder")(Lambda(sample)([mean, log_variance]))
model = Model(seen, drawn)
model.add_loss(K.mean(K.square(seen - drawn)) - 0.5 * K.mean(1 + log_variance - K.square(mean) - K.exp(log_variance)))
model.compile("sgd")
print("result", model.fit(np.random.rand(64, 6), batch_size=16, epochs=ROUNDS, verbose=0).history["loss"][-1])
