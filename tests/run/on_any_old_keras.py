"""The gradient call, the logger and the loader against steps of SGD, on whichever standalone Keras runs this."""

import sys

import keras
import numpy as np
import tensorflow as tf
from keras.layers import GRU, BatchNormalization, Conv1D, Dense, Embedding, Flatten, Input, TimeDistributed
from keras.models import Model, Sequential

import legacy_grads as lg
from legacy_grads.callbacks import GradientLogger

random = np.random.RandomState(0)
x, y, weights = random.randint(0, 4, (6, 5)), np.eye(3)[random.randint(0, 3, 6)], random.rand(6)


def sequential():
    layers = [Embedding(4, 3, mask_zero=True, input_length=5), TimeDistributed(Dense(2)), GRU(3)]
    return Sequential([*layers, Dense(3, activation="softmax", kernel_regularizer=keras.regularizers.l2(0.1))])


def nested():
    inner = Sequential([Embedding(4, 3, input_length=5), Conv1D(2, 2, activation="tanh"), Flatten()])
    words = Input((5,))
    return Model(words, Dense(3, activation="softmax")(BatchNormalization()(inner(words))))


def step_of(model, **options):
    before = keras.backend.batch_get_value(model.trainable_weights)
    model.fit(x, y, sample_weight=weights, epochs=1, verbose=0, **options)
    return [old - new for old, new in zip(before, keras.backend.batch_get_value(model.trainable_weights))]


def assert_same(gradients, step):
    assert len(gradients) == len(step)
    for gradient, moved in zip(gradients.to_list(), step):
        np.testing.assert_allclose(gradient, moved, 0, 1e-4 * max(np.abs(each).max() for each in step))


for build in (sequential, nested):
    model = build()
    model.compile(keras.optimizers.SGD(1.0), "categorical_crossentropy")
    # TF 1 may update a weight before another weight's gradient has read it, and that step is no reference.
    model.optimizer.get_gradients = lambda loss, variables: tf.tuple(tf.gradients(loss, variables))
    model.save("model.h5")
    found, loaded = (
        lg.gradients(each, x, y, sample_weight=weights, training=True) for each in (model, lg.load("model.h5"))
    )
    assert len(lg.gradients(model, x, of=lg.output(0), wrt=lg.layers(model.layers[1].name))) == 1
    np.testing.assert_array_equal(keras.models.load_model("model.h5").predict(x), model.predict(x))
    logger = GradientLogger(every=1, console=False)
    step = step_of(model, callbacks=[logger])
    for gradients in (found, loaded, logger.history[0]):
        assert_same(gradients, step)

np.savez(sys.argv[1], version=keras.__version__)
