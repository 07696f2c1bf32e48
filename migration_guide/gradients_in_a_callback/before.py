import sys

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K

tf.enable_resource_variables()  # without them, TF 1's training is not repeatable
rng = np.random.RandomState(0)
x, y = rng.randn(32, 4), rng.randn(32, 1)
model = keras.Sequential([keras.layers.Dense(8, activation="tanh", input_shape=(4,)), keras.layers.Dense(1)])
model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
model.compile(keras.optimizers.SGD(0.1), "mse")
history = []


class Watch(keras.callbacks.Callback):
    def on_train_begin(self, logs=None):
        model = self.model
        feeds = model.inputs + model.targets + model.sample_weights + [K.learning_phase()]
        self.gradients = K.function(feeds, K.gradients(model.total_loss, model.trainable_weights))

    def on_epoch_end(self, epoch, logs=None):
        history.append(self.gradients([x, y, np.ones(len(x)), 0]))


model.fit(x, y, batch_size=8, epochs=3, shuffle=False, callbacks=[Watch()], verbose=0)
np.savez(sys.argv[1], *[gradient for epoch in history for gradient in epoch])
