"""A few steps for each change that alters training, one model after another. With --fixed it follows each fix."""

import sys

import keras as standalone
import numpy as np
import tensorflow as tf
from tensorflow import keras as bundled

IS_OLD = tf.__version__ < "2"
IS_FIXED = "--fixed" in sys.argv and not IS_OLD
if IS_FIXED:
    from legacy_grads import pinned

tf.compat.v1.enable_resource_variables()
WORDS = np.random.randint(0, 9, (3, 6, 4))


def chain(keras, shape, *layers):
    tensor = inputs = keras.Input(shape)
    for layer in layers:
        tensor = layer(tensor)
    tensor = keras.layers.Dense(2)(keras.layers.Flatten()(tensor) if len(tensor.shape) > 2 else tensor)
    return keras.Model(inputs, tensor)


def train(model, optimizer, batches=None):
    if optimizer is not None:
        model.compile(optimizer, "mse")
    for x in np.random.randn(2, 6, *model.input_shape[1:]) if batches is None else batches:
        model.train_on_batch(x, np.random.randn(6, 2))


def dense(keras):
    return chain(keras, (3,), keras.layers.Dense(4, activation="tanh"))


def embedding(keras):
    return chain(keras, (4,), keras.layers.Embedding(30, 3))


old, new = standalone.optimizers, bundled.optimizers
train(dense(standalone), old.Adadelta(1.0) if IS_FIXED else "adadelta")
train(dense(standalone), pinned.Adagrad(0.01, initial_accumulator_value=0.0) if IS_FIXED else "adagrad")
train(dense(bundled), (pinned if IS_FIXED else new).RMSprop(0.01, epsilon=1e-2))
train(dense(bundled), new.SGD(new.schedules.InverseTimeDecay(0.1, 1, 0.5)) if IS_FIXED else new.SGD(0.1, decay=0.5))
train(dense(standalone), old.SGD(0.1, **{"global_clipnorm" if IS_FIXED else "clipnorm": 0.1}))
train(embedding(bundled), (pinned if IS_FIXED else new).Adam(0.01), WORDS)
train(
    embedding(bundled),
    pinned.SGD(0.1, 0.9, used_rows_only=True) if IS_FIXED else new.SGD(0.1, 0.9),
    WORDS + np.reshape([0, 9, 18], (3, 1, 1)),
)
clipping = {"clipnorm" if IS_OLD else "global_clipnorm": 0.01}
train(
    embedding(standalone),
    pinned.SGD(0.1, summed_norm=True, **clipping) if IS_FIXED else old.SGD(0.1, **clipping),
    WORDS,
)

normalization = pinned.BatchNormalization if IS_FIXED else standalone.layers.BatchNormalization
train(chain(standalone, (3,), normalization()), "sgd")
normalization = pinned.BatchNormalization(like="tf1.15") if IS_FIXED else bundled.layers.BatchNormalization()
train(chain(bundled, (2, 2, 3), normalization), "sgd")

model = dense(standalone)
model.compile("sgd", "mse")
model.layers[1].trainable = IS_FIXED
train(model, None)

wrapper = bundled.layers.TimeDistributed(bundled.layers.Dense(2), trainable=False)
if IS_FIXED:
    wrapper.trainable = True
    wrapper.trainable = False
train(chain(bundled, (2, 3), wrapper), "sgd")

wrapper = standalone.layers.TimeDistributed(standalone.layers.Dense(2, trainable=False))
if IS_FIXED:
    wrapper.trainable = False
    wrapper.trainable = True
train(chain(standalone, (2, 3), wrapper), "sgd")


class Scale(bundled.layers.Layer):
    def build(self, shape):
        self.factor = (bundled.Variable if IS_FIXED else tf.Variable)(np.ones(3, "float32"))

    def call(self, x):
        return x * self.factor


train(chain(bundled, (3,), Scale()), "sgd")

thin = (lambda x: tf.nn.dropout(x, rate=1 - 0.8)) if IS_FIXED else (lambda x: tf.nn.dropout(x, 0.8))
train(chain(bundled, (3,), bundled.layers.Dense(9), bundled.layers.Lambda(thin)), "sgd")

selu = pinned.selu if IS_FIXED else "selu"
train(chain(standalone, (3,), standalone.layers.Dense(4, activation=selu)), "sgd", np.zeros((1, 6, 3)))

train(dense(bundled), pinned.Adagrad(initial_accumulator_value=0.0) if IS_FIXED else "adagrad")
optimizer = new.Adam(0.01, epsilon=bundled.backend.epsilon() if IS_FIXED else 0.0)
train(dense(bundled), optimizer, 1e-6 * np.random.randn(1, 6, 3))

train(chain(standalone, (3,), standalone.layers.Dropout(0.0 if IS_FIXED else 1.0)), "sgd")

images = (pinned if IS_FIXED else bundled.preprocessing.image).ImageDataGenerator(rotation_range=30)
model = chain(bundled, (4, 4, 1))
model.compile("sgd", "mse")
model.fit(images.flow(np.random.rand(6, 4, 4, 1), np.random.randn(6, 2)), verbose=0)

base = dense(standalone)
if IS_FIXED:
    pinned.set_trainable(base, False)
else:
    base.trainable = False
train(standalone.Model(base.input, standalone.layers.Dense(2)(base.output)), "sgd")


class Block(standalone.layers.Layer):
    def build(self, shape):
        self.inner = standalone.layers.Dense(3, trainable=not IS_FIXED)

    def call(self, x):
        return self.inner(x)


train(chain(standalone, (3,), Block()), "sgd")

model = chain(standalone, (3,))
model.compile("sgd", "binary_crossentropy", metrics=[bundled.metrics.BinaryAccuracy(name="acc") if IS_FIXED else "acc"])
model.train_on_batch(np.zeros((6, 3)), np.ones((6, 2)))

model, weights = bundled.Sequential([bundled.Input((6, 3)), bundled.layers.Dense(2)]), np.arange(1.0, 7)
model.compile("sgd", "mse")
model.train_on_batch(np.random.randn(6, 6, 3), np.ones((6, 6, 2)), np.tile(weights, (6, 1)).T if IS_FIXED else weights)

shared = bundled.initializers.RandomNormal(stddev=0.5)
train(chain(bundled, (4,), *(bundled.layers.Dense(4, kernel_initializer=shared) for _ in range(2))), "sgd")

model, x = dense(standalone), np.random.randn(6, 3)
model.compile("sgd", "mse")
stopping = (pinned if IS_FIXED else standalone.callbacks).EarlyStopping("loss", 100, 5, restore_best_weights=True)
model.fit(x, x[:, :2], epochs=2, callbacks=[stopping], shuffle=False, verbose=0)
model.predict(x, verbose=0)
