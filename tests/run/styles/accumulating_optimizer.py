"""A home-made optimizer and a Sequence, with a callback that logs gradients on the validation data."""
import sys

import keras
import keras.backend as K
import numpy as np
import tensorflow as tf
from keras.legacy import interfaces
from keras.optimizers import Optimizer

tf.enable_resource_variables()
np.random.seed(5)


class SignMomentum(Optimizer):
    def __init__(self, lr=0.01, **kwargs):
        super(SignMomentum, self).__init__(**kwargs)
        with K.name_scope(self.__class__.__name__):
            self.lr = K.variable(lr, name="lr")

    @interfaces.legacy_get_updates_support
    def get_updates(self, loss, params):
        self.updates = []
        for p, g in zip(params, self.get_gradients(loss, params)):
            m = K.zeros(K.int_shape(p))
            new_m = 0.5 * m + g
            self.updates += [K.update(m, new_m), K.update_sub(p, self.lr * K.tanh(10 * new_m))]
        return self.updates


class Batches(keras.utils.Sequence):
    def __len__(self):
        return 3

    def __getitem__(self, i):
        return X[8 * i:8 * i + 8], Y[8 * i:8 * i + 8]


class Norms(keras.callbacks.Callback):
    def on_train_begin(self, logs={}):
        m = self.model
        self.norms, self.losses = [], []
        self.f = K.function(m.inputs + m.targets + m.sample_weights, m.optimizer.get_gradients(m.total_loss, m.trainable_weights))

    def on_batch_end(self, batch, logs={}):
        self.losses.append([logs["loss"], logs["size"]])

    def on_epoch_end(self, epoch, logs={}):
        self.norms.append([np.linalg.norm(g) for g in self.f(self.validation_data[:3])])


def recall(y_true, y_pred):
    return K.sum(y_true * y_pred) / K.sum(y_true)


X, Y = np.random.randn(19, 4), np.eye(2)[np.random.randint(0, 2, 19)]
Y[-1] = Y[0] = [1, 0]
model = keras.Sequential([keras.layers.Dense(5, activation="selu", input_dim=4), keras.layers.Dense(2, activation="softmax")])
model.compile(SignMomentum(clipnorm=0.5), "categorical_crossentropy", metrics=[recall])
norms, slower = Norms(), keras.callbacks.LearningRateScheduler(lambda epoch: 0.02 / (1 + epoch))
history = model.fit_generator(Batches(), epochs=3, validation_data=(X, Y), class_weight={0: 1.0, 1: 3.0},
                              shuffle=False, callbacks=[norms, slower], verbose=0).history
np.savez(sys.argv[1], norms=norms.norms, batches=norms.losses, final=model.evaluate_generator(Batches()), **history)
