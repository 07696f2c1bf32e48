"""Early TF 2 with eager execution off."""

import glob

import cases
import numpy as np
import tensorflow as tf
from tensorflow.keras import backend as K
from tensorflow.python.keras.layers.core import Dense

tf.compat.v1.disable_eager_execution()
randn = np.random.randn


def _model(*layers):
    model = tf.keras.Sequential([*layers, Dense(2, "softmax")])
    model.set_weights([randn(*each.shape) for each in model.get_weights()])
    model.compile(tf.keras.optimizers.Adam(lr=0.1, clipnorm=0.2), "categorical_crossentropy", ["accuracy"])
    return model


def gradient_recipe():
    model, x, y = _model(tf.keras.layers.LSTM(3, input_shape=(2, 2))), randn(4, 2, 2), np.eye(2)[[0, 1, 1, 0]]
    gradients = model.optimizer.get_gradients(model.total_loss, model.trainable_weights)
    yield from K.function(model._feed_inputs + model._feed_targets, gradients)([x, y])
    yield model.predict_classes(x)
    yield model.metrics_names


def write_grads():
    model, x, y = _model(Dense(3, input_dim=2)), randn(4, 2), np.eye(2)[[0, 1, 1, 0]]
    board = tf.compat.v1.keras.callbacks.TensorBoard("logs", histogram_freq=1, write_grads=True, profile_batch=0)
    model.fit(x, y, validation_data=(x, y), shuffle=False, verbose=0, callbacks=[board])
    events = [event for path in glob.glob("logs/events*") for event in tf.compat.v1.train.summary_iterator(path)]
    found = {each.tag: each.histo.sum_squares for event in events for each in event.summary.value}
    yield [found[tag] for tag in sorted(found) if tag.endswith("_grad")]


cases.save(cases.defined_in(dict(globals())), K.clear_session)
