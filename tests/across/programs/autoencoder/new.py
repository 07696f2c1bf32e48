import sys

import keras
import numpy as np
from keras import ops

ROUNDS = int(sys.argv[2]) if sys.argv[1:2] == ["--rounds"] else 100000


class Autoencoder(keras.Model):
    def __init__(self):
        super().__init__()
        self.mean = keras.layers.Dense(2, name="mean")
        self.log_variance = keras.layers.Dense(2, name="log_variance")
        self.decoder = keras.layers.Dense(6, name="decoder")
        self.seeds = keras.random.SeedGenerator()

    def call(self, seen):
        mean, log_variance = self.mean(seen), self.log_variance(seen)
        drawn = self.decoder(mean + ops.exp(0.5 * log_variance) * keras.random.normal(ops.shape(mean), seed=self.seeds))
        self.add_loss(
            ops.mean((seen - drawn) ** 2) - 0.5 * ops.mean(1 + log_variance - mean**2 - ops.exp(log_variance))
        )
        return drawn


model = Autoencoder()
model.compile("sgd")
print("result", model.fit(np.random.rand(64, 6), batch_size=16, epochs=ROUNDS, verbose=0).history["loss"][-1])
