import sys

import keras
import numpy as np

import legacy_grads as lg

rng = np.random.RandomState(0)
x, y = rng.randn(32, 4), rng.randn(32, 1)
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.SGD(0.1), "mse")
history = []


class Watch(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        history.append(lg.gradients(self.model, x, y).to_list())


model.fit(x, y, batch_size=8, epochs=3, shuffle=False, callbacks=[Watch()], verbose=0)
np.savez(sys.argv[1], *[gradient for epoch in history for gradient in epoch])
