"""A small experiment for each change that one can show in a few lines, with its result before and after the change.

As a script, it prints what each Keras of the stack gives. It imports nothing of legacy_grads.
"""

import json
import warnings

import numpy as np

PROBES = {}
PADDED = np.array([[[1, 2], [3, 1], [0, 0]]], "float32")
ONES = np.ones((2, 2), "float32")


def probe(old, new):
    """The function's name is the id of the change."""

    def add(function):
        PROBES[function.__name__] = (function, old, new)

    return add


def chain(keras, shape, *layers):
    tensor = inputs = keras.Input(shape)
    for layer in layers:
        tensor = layer(tensor)
    return keras.Model(inputs, tensor)


def output(keras, x, *layers):
    return chain(keras, np.shape(x)[1:], *layers).predict(np.array(x, "float32"), verbose=0)


def loss_of(keras, loss, x, y, layer=None, **options):
    model = chain(keras, np.shape(x)[1:], layer or keras.layers.Activation("linear"))
    model.compile("sgd", loss)
    return model.evaluate(np.array(x, "float32"), np.array(y, "float32"), verbose=0, **options)


def first_step(keras, optimizer, gradient=1.0):
    """Of a kernel with this gradient, beside a bias with the gradient 1."""
    model = chain(keras, (1,), keras.layers.Dense(1, kernel_initializer="zeros"))
    model.compile(optimizer, "mae")
    model.train_on_batch(np.full((1, 1), gradient, "float32"), np.ones((1, 1), "float32"))
    return model.get_weights()[0].item()


@probe(old=[0, 2, 4, 4], new=[0, 1, 3, 4])
def bilinear_upsampling(keras):
    return output(keras, [[[[0], [4]]]], keras.layers.UpSampling2D((1, 2), interpolation="bilinear")).ravel()


@probe(old=[0, 2, 4, 4], new=[0, 1, 3, 4])
def image_resize(keras):
    resize = keras.layers.Lambda(lambda image: tf.image.resize(image, (1, 4)))
    return output(keras, [[[[0], [4]]]], resize).ravel()


@probe(old=[1, 2, 3, 5], new=[1, 2, 3, 2, 5])
def batch_dot(keras):
    inputs = [keras.Input((2, 3, 4)), keras.Input((2, 4, 5))]
    model = keras.Model(inputs, keras.layers.Dot((3, 2))(inputs))
    return model.predict([np.ones((1, 2, 3, 4)), np.ones((1, 2, 4, 5))], verbose=0).shape


@probe(old=4, new=0.4)
def moving_average_update(keras):
    K = keras.backend
    if not hasattr(K, "moving_average_update"):
        return None
    average = K.variable([0.0])
    update = K.moving_average_update(average, K.constant([4.0]), 0.9)
    if not tf.executing_eagerly():
        K.get_session().run(tf.global_variables_initializer())
        K.get_session().run(update)
    return K.get_value(average)[0]


@probe(old=0.7, new=2 / 3)
def hard_sigmoid(keras):
    return output(keras, [[1]], keras.layers.Activation("hard_sigmoid")).item()


@probe(old=True, new=False)
def recurrent_activation(keras):
    return keras.layers.LSTM(1).get_config()["recurrent_activation"] == "hard_sigmoid"


@probe(old=False, new=True)
def reset_after(keras):
    return keras.layers.GRU(1).get_config()["reset_after"]


@probe(old=0.01, new=0)
def l1_l2_defaults(keras):
    return keras.regularizers.l1_l2().get_config()["l1"]


@probe(old=False, new=True)
def initializer_reuse(keras):
    shared = keras.initializers.RandomNormal()
    weights = chain(keras, (2,), *(keras.layers.Dense(2, kernel_initializer=shared) for _ in range(2))).get_weights()
    return np.allclose(weights[0], weights[2])


@probe(old=np.tanh(np.tanh(3) + 4), new=0)
def masked_outputs(keras):
    cell = keras.layers.SimpleRNN(1, return_sequences=True, kernel_initializer="ones", recurrent_initializer="ones")
    return output(keras, PADDED, keras.layers.Masking(), keras.layers.Bidirectional(cell))[0, 2, 0]


@probe(old=0.5, new=0)
def masked_softmax(keras):
    words = keras.layers.Embedding(3, 2, mask_zero=True, embeddings_initializer="ones")
    return output(keras, [[1, 0]], words, keras.layers.Softmax())[0, 0, 1]


@probe(old=False, new=True)
def masked_relu(keras):
    return keras.layers.ReLU().supports_masking


@probe(old=4 / 3, new=2)
def masked_batch_norm(keras):
    model = chain(keras, (3, 2), keras.layers.Masking(), keras.layers.BatchNormalization(momentum=0.0))
    model.compile("sgd", "mse")
    model.train_on_batch(PADDED, PADDED)
    return model.get_weights()[2][0]


@probe(old=1 / (1e-6 + 1.001e-5) ** 0.5, new=1 / (1e-6 + 1e-5) ** 0.5)
def fused_epsilon(keras):
    layer = keras.layers.BatchNormalization(epsilon=1e-5, moving_variance_initializer=keras.initializers.Constant(1e-6))
    return output(keras, [[[[1]]]], layer).item()


@probe(old=2 / 3, new=1)
def masked_loss_count(keras):
    return loss_of(keras, "mse", PADDED, PADDED + 1, keras.layers.Masking())


@probe(old=1, new=2)
def hinge_labels(keras):
    return loss_of(keras, "hinge", ONES, 0 * ONES)


@probe(old=1, new=-1)
def cosine_sign(keras):
    name = "cosine_similarity" if hasattr(keras.losses, "cosine_similarity") else "cosine_proximity"
    return loss_of(keras, name, ONES, ONES)


@probe(old=8.125, new=8.125 / 3)
def huber_mean(keras):
    if not hasattr(keras.losses, "Huber"):
        return None
    return loss_of(keras, keras.losses.Huber(reduction="sum"), [[0.5, 2, 3], [1, 0, 4]], np.zeros((2, 3)))


@probe(old=1, new=0.5)
def zero_sample_weights(keras):
    return loss_of(keras, "mse", ONES, 0 * ONES, sample_weight=np.array([0.0, 1.0]))


@probe(old=4, new=2)
def activity_regularizer(keras):
    return loss_of(keras, "mse", ONES, ONES, keras.layers.ActivityRegularization(l1=1.0))


@probe(old=16.118095, new=40)
def saturated_softmax(keras):
    return loss_of(keras, "categorical_crossentropy", [[0, 40]], [[1, 0]], keras.layers.Activation("softmax"))


@probe(old=15.942385, new=40)
def saturated_sigmoid(keras):
    return loss_of(keras, "binary_crossentropy", [[40]], [[0]], keras.layers.Activation("sigmoid"))


@probe(old=1.015808, new=2.126928)
def sigmoid_with_categorical_loss(keras):
    return loss_of(keras, "categorical_crossentropy", [[0, 2]], [[1, 0]], keras.layers.Activation("sigmoid"))


@probe(old=2.126928, new=1.410038)
def softmax_with_binary_loss(keras):
    return loss_of(keras, "binary_crossentropy", [[0, 2]], [[1, 0]], keras.layers.Activation("softmax"))


@probe(old=2, new=1)
def labels_as_a_column(keras):
    def rank_of_labels(y_true, y_pred):
        return 0 * y_pred + tf.cast(tf.rank(y_true), "float32")

    return loss_of(keras, rank_of_labels, ONES, [0, 1])


@probe(old=1 / 1.001, new=26 / 1.001)
def frozen_batch_norm(keras):
    frozen = keras.layers.BatchNormalization(trainable=False)
    model = chain(keras, (1,), frozen, keras.layers.Dense(1, kernel_initializer="ones"))
    model.compile("sgd", "mse")
    return model.train_on_batch(np.array([[4], [6]], "float32"), np.zeros((2, 1), "float32"))


def _weight_sizes(keras, nested):
    inner = [keras.layers.BatchNormalization(), keras.layers.Dense(3, use_bias=False)]
    model = chain(keras, (2,), *([chain(keras, (2,), *inner)] if nested else inner))
    return [each.size for each in model.get_weights()] if nested else [np.prod(tuple(w.shape)) for w in model.weights]


@probe(old=[2, 2, 6, 2, 2], new=[2, 2, 2, 2, 6])
def weight_order(keras):
    return [int(size) for size in _weight_sizes(keras, nested=False)]


@probe(old=[2, 2, 6, 2, 2], new=[2, 2, 2, 2, 6])
def nested_weight_order(keras):
    return _weight_sizes(keras, nested=True)


@probe(old=[1, 9], new=[1, 5])
def batch_logs(keras):
    seen = []
    callback = keras.callbacks.LambdaCallback(on_batch_end=lambda batch, logs: seen.append(float(logs["loss"])))
    model = chain(keras, (1,), keras.layers.Dense(1, kernel_initializer="zeros"))
    model.compile(keras.optimizers.SGD(0.0), "mse")
    model.fit(np.ones((2, 1)), np.array([[1.0], [3.0]]), 1, shuffle=False, verbose=0, callbacks=[callback])
    return seen


@probe(old=True, new=False)
def metric_names(keras):
    model = chain(keras, (2,), keras.layers.Dense(2))
    model.compile("sgd", "mse", metrics=["mae"])
    return "mean_absolute_error" in model.fit(ONES, ONES, verbose=0).history


@probe(old=0.75, new=0.5)
def accuracy_kind(keras):
    model = chain(keras, (2,), keras.layers.Activation("linear"))
    model.compile("sgd", "binary_crossentropy", metrics=["accuracy"])
    return model.evaluate(np.array([[0.9, 0.1], [0.6, 0.7]]), np.array([[1.0, 0], [1, 0]]), verbose=0)[1]


@probe(old=3.152309e-3, new=3.146584e-4)
def rmsprop_epsilon(keras):
    return first_step(keras, "rmsprop", 1e-4)


@probe(old=True, new=False)
def adagrad_by_name(keras):
    step = first_step(keras, "adagrad")
    return np.isclose(step, 0.01) or np.isclose(step, 0.001)


@probe(old=0.01, new=0.001 / 1.1**0.5)
def adagrad_defaults(keras):
    return first_step(keras, keras.optimizers.Adagrad())


@probe(old=0.5 / 2**0.5, new=0.5)
def global_clipnorm(keras):
    return first_step(keras, keras.optimizers.SGD(1.0, clipnorm=0.5))


@probe(old=True, new=False)
def conv_lstm_name(keras):
    return keras.layers.ConvLSTM2D(1, 1).name.startswith("conv_lst_m2d")


@probe(old=True, new=False)
def loss_scaling(keras):
    if not hasattr(keras, "mixed_precision"):
        return None
    module = getattr(keras.mixed_precision, "experimental", keras.mixed_precision)
    return hasattr(module.LossScaleOptimizer, "get_unscaled_gradients")


def measured(keras):
    found = {}
    for name, (function, _, _) in PROBES.items():
        value = function(keras)
        if value is not None:
            found[name] = np.asarray(value, float).tolist()
    return found


if __name__ == "__main__":
    import tensorflow as tf

    warnings.simplefilter("ignore")
    results = {"tf.keras": measured(tf.keras)}
    if tf.__version__.startswith("1."):
        import keras

        results["keras"] = measured(keras)
    print(json.dumps(results))
