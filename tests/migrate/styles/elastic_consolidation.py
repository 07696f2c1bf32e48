"""Elastic weight consolidation: a diagonal Fisher estimate becomes a penalty on the second task."""
import sys

import keras
import numpy as np
import tensorflow as tf
from keras import backend as K

tf.enable_resource_variables()
rs = np.random.RandomState(107)


def task():
    x = rs.randn(24, 6)
    return x, keras.utils.to_categorical(x.dot(rs.randn(6, 3)).argmax(1), 3)


def compute_fisher(model, x, y):
    label = K.placeholder(ndim=2)
    log_likelihood = K.sum(label * K.log(model.output))
    f = K.function([model.input, label], K.gradients(log_likelihood, model.trainable_weights))
    per_sample = [f([x[i:i + 1], y[i:i + 1]]) for i in range(len(x))]
    return [np.mean(np.square(g), axis=0) for g in zip(*per_sample)]


def ewc_loss(model, fisher, anchors, lam):
    def loss(y_true, y_pred):
        total = K.categorical_crossentropy(y_true, y_pred)
        for w, f, a in zip(model.trainable_weights, fisher, anchors):
            total += lam / 2. * K.sum(K.constant(f) * K.square(w - a))
        return total
    return loss


model = keras.Sequential([keras.layers.Dense(8, activation='relu', input_dim=6),
                          keras.layers.Dense(3, activation='softmax')])
model.set_weights([rs.randn(*w.shape) * 0.4 for w in model.get_weights()])
(xa, ya), (xb, yb) = task(), task()
model.compile(optimizer=keras.optimizers.SGD(lr=0.1), loss='categorical_crossentropy', metrics=['accuracy'])
model.fit(xa, ya, batch_size=8, epochs=3, shuffle=False, verbose=0)
fisher = compute_fisher(model, xa, ya)
model.compile(optimizer=keras.optimizers.SGD(lr=0.1), loss=ewc_loss(model, fisher, model.get_weights(), 10.),
              metrics=['accuracy'])
model.fit(xb, yb, batch_size=8, epochs=3, shuffle=False, verbose=0)
np.savez(sys.argv[1], fisher=fisher[0], kernel=model.get_weights()[0], old_task=model.evaluate(xa, ya, verbose=0))
