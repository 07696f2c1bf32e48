"""One function for each thing that an old tf.keras did its own way. It runs in each era's default mode."""

import cases
import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import backend as K
from tensorflow.keras import layers as L

randn = np.random.randn


def _stepped(layers, loss, x, y, optimizer="sgd"):
    model = keras.Sequential(layers)
    model.set_weights([np.abs(randn(*each.shape)) for each in model.get_weights()])
    model.compile(optimizer, loss)
    before = model.get_weights()[0]
    return model.train_on_batch(x, y), model.get_weights()[0] - before


def logits():
    x, y = randn(4, 3) * 30, np.eye(2)[[0, 1, 1, 0]]
    yield from _stepped([L.Dense(2, "softmax", input_dim=3)], "categorical_crossentropy", x, y)
    yield from _stepped([L.Dense(2, "sigmoid", input_dim=3)], "categorical_crossentropy", x / 30, y)
    yield from _stepped([L.Dense(2, "softmax", input_dim=3)], "binary_crossentropy", x / 30, y)
    yield from _stepped([L.Dense(2, "softmax", input_shape=(1, 3))], "categorical_crossentropy", x[:, None], y[:, None])
    yield K.eval(keras.losses.categorical_crossentropy(K.constant(y), keras.activations.softmax(K.constant(x[:, :2]))))


def whitened_images():
    x = np.random.rand(6, 3, 3, 1).astype("float32")
    white = keras.preprocessing.image.ImageDataGenerator(zca_whitening=True, zca_epsilon=1e-2)
    white.fit(x)
    yield white.standardize(x[0] + 0.1)
    yield white.apply_transform(x[0], {"brightness": 0.8})


def masks():
    x, y = np.array([[0, 0, 2], [3, 1, 0]]), randn(2, 3, 2)
    for last in (L.Dense(2), L.BatchNormalization(), L.ReLU()):
        layers = [L.Embedding(4, 2, mask_zero=True, input_length=3), last]
        yield from _stepped(layers, "mse", x, y, keras.optimizers.SGD(1.0))


def losses():
    y, scores = K.constant(randn(3, 2)), K.constant(randn(3, 2))
    yield K.eval(keras.losses.get("cosine_similarity")(y, scores))
    yield K.eval(keras.losses.CosineSimilarity()(y, scores))
    yield K.eval(keras.losses.Huber(reduction="sum")(y, scores))
    yield K.eval(keras.losses.MeanSquaredError()(y[:, 0], scores[:, :1]))


def optimizers():
    for optimizer in (
        "rmsprop",
        "adagrad",
        keras.optimizers.Adam(lr=0.1, decay=0.5),
        keras.optimizers.SGD(1, clipnorm=0.1),
    ):
        yield from _stepped([L.Dense(2, input_dim=3)], "mse", randn(4, 3), randn(4, 2), optimizer)
    weight = K.variable([1.0, 2.0])
    step = keras.optimizers.SGD(1.0, clipvalue=0.1).apply_gradients([(K.constant([3.0, 4.0]), weight)])
    if not tf.executing_eagerly():
        K.get_session().run(step)
    yield K.get_value(weight)


def recurrent_defaults():
    layers = [L.GRU(2, input_shape=(3, 2), return_sequences=True, unroll=True), L.LSTM(2, unroll=True)]
    yield from _stepped(layers, "mse", randn(2, 3, 2), randn(2, 2), keras.optimizers.SGD(1.0))
    yield [weight.name for layer in layers for weight in layer.weights]


def names():
    scope = {}
    exec("from tensorflow.keras.layers import *", scope)
    yield [name in scope for name in ("Conv2D", "Input", "concatenate", "MultiHeadAttention")]
    yield L.ConvLSTM2D(1, 1).name, hasattr(keras.Sequential, "predict_classes")


def seeds():
    yield K.eval(keras.initializers.glorot_uniform(seed=3)((2, 3)))
    if tf.__version__.startswith("2.2."):
        tf.random.set_seed(5)
        yield from keras.Sequential(
            [L.Dense(2, input_dim=3), L.Dense(2, kernel_initializer="he_normal")]
        ).get_weights()[::2]


def early_stopping():
    model = keras.Sequential([L.Dense(1, input_dim=1, use_bias=False)])
    for options in ({"patience": 9}, {"patience": 2}, {}, {"baseline": 2.5, "patience": 3}, {"baseline": 9}):
        stopping = keras.callbacks.EarlyStopping("loss", restore_best_weights=True, **options)
        stopping.set_model(model)
        stopping.on_train_begin()
        model.stop_training = False
        for epoch, loss in enumerate([4, 3, 2, 5, 6, 1, 7]):
            model.set_weights([np.full((1, 1), epoch)])
            stopping.on_epoch_end(epoch, {"loss": loss})
            if model.stop_training:
                break
        stopping.on_train_end()
        yield epoch, model.get_weights()[0][0, 0]


def selu_at_zero():
    model = keras.Sequential([L.Dense(1, "selu", input_dim=1, kernel_initializer="ones")])
    model.compile("sgd", "mse")
    yield model.train_on_batch(np.zeros((1, 1)), np.ones((1, 1))), model.get_weights()[1][0]
    yield model.layers[0].get_config()["activation"]


def seeded_dropout():
    layer = L.Dropout(0.5, seed=3)
    yield from (K.eval(layer(K.constant(np.ones((2, 8))), training=True)) for _ in range(2))


cases.save(cases.defined_in(dict(globals())), K.clear_session)
