"""A callback that logs each layer's gradient norm on a probe batch after every training batch."""
import sys
from collections import defaultdict

import numpy as np
import tensorflow as tf
import tensorflow.keras.backend as K
from tensorflow.keras import callbacks, layers, losses, models, optimizers


class NormMonitor(callbacks.Callback):
    def __init__(self, probe):
        super().__init__()
        self.probe = probe
        self.norms = defaultdict(list)

    def on_train_begin(self, logs={}):
        truth = K.placeholder(shape=self.model.output_shape)
        loss = K.mean(losses.mean_squared_error(truth, self.model.output))
        self.watched = [l for l in self.model.layers if l.trainable_weights]
        norms = [tf.global_norm(K.gradients(loss, l.trainable_weights)) for l in self.watched]
        self.fn = K.function([self.model.input, truth], norms)

    def on_batch_end(self, batch, logs={}):
        for layer, n in zip(self.watched, self.fn(self.probe)):
            self.norms[layer.name].append(n)


tf.enable_resource_variables()
rs = np.random.RandomState(110)
x, y = rs.randn(24, 5).astype(np.float32), rs.randn(24, 1).astype(np.float32)
model = models.Sequential([layers.InputLayer(input_shape=(5,))])
for depth in range(3):
    model.add(layers.Dense(6, activation='sigmoid'))
model.add(layers.Dense(1))
model.set_weights([rs.randn(*w.shape) for w in model.get_weights()])
model.compile(optimizers.SGD(lr=0.02, momentum=0.9, nesterov=True), 'mse')
monitor = NormMonitor([x[:6], y[:6]])
model.fit(x, y, batch_size=8, epochs=2, shuffle=False, verbose=0, callbacks=[monitor])
np.savez(sys.argv[1], **monitor.norms)
