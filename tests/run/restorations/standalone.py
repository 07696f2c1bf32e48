"""One function for each thing that Keras 2.2.4 did its own way."""

import collections
import copy
import os

import cases
import keras
import numpy as np
import tensorflow as tf
from keras import backend as K
from keras import layers as L

tf.enable_resource_variables()  # otherwise TF 1 may update a weight that the backward pass still reads
randn = np.random.randn
MASKED = np.array([[0, 0, 2, 1], [3, 1, 0, 0], [1, 2, 3, 1]])


def _gradients(model, x, y, weights=None, **options):
    feeds = model._feed_inputs + model._feed_targets + model._feed_sample_weights
    function = K.function(feeds, [model.total_loss, *K.gradients(model.total_loss, model.trainable_weights[:1])])
    x, y, weights = model._standardize_user_data(x, y, weights, **options)
    return function(x + y + weights)


def initializers():
    names = "glorot_normal glorot_uniform he_normal he_uniform lecun_normal lecun_uniform normal uniform"
    kinds = [
        *names.split(),
        "truncated_normal",
        "identity",
        keras.initializers.Constant(2),
        lambda shape: randn(*shape),
    ]
    yield from keras.Sequential([L.Dense(4, kernel_initializer=each, input_dim=4) for each in kinds]).get_weights()[::2]
    yield np.abs(keras.initializers.orthogonal()((4, 4)))  # NumPy changed the signs, which is a warning
    yield keras.initializers.orthogonal()((32, 40))
    yield np.random.rand()


def losses():
    scores = K.constant(randn(4, 3) * 30)
    labels = K.constant([[1, 0, 0], [0, 1, 1], [0, 0, 0], [0, 0, 1]])
    names = "mse mae mape msle kld cosine hinge squared_hinge categorical_hinge logcosh poisson"
    values = [keras.losses.get(name)(labels, K.sigmoid(scores / 30)) for name in names.split()]
    for output in (K.softmax(scores), K.sigmoid(scores / 6)):
        values.append(keras.losses.categorical_crossentropy(labels, output))
        values.append(keras.losses.sparse_categorical_crossentropy(K.constant([[0], [1], [2], [0]]), output))
    values.append(keras.losses.binary_crossentropy(labels, K.softmax(scores / 30)))
    values.append(keras.losses.binary_crossentropy(labels, K.sigmoid(K.sign(scores) * 40 + scores)))
    yield from K.get_session().run(values + [K.gradients(each, scores)[0] for each in values])


def weights_and_regularizers():
    model = keras.Sequential([L.Dense(2, input_dim=3, activity_regularizer=keras.regularizers.l1_l2(0.1, 0.2))])
    model.compile("sgd", "mse", ["mae", "top_k_categorical_accuracy"], weighted_metrics=["acc"])
    x, y, weights = randn(5, 3), np.eye(2)[[0, 1, 1, 0, 1]], np.array([1, 0, 2, 0, 3.0])
    yield from _gradients(model, x, y, weights, class_weight={0: 5, 1: 7})
    yield from _gradients(model, x, y, class_weight={0: 0, 1: 7})
    yield model.evaluate(x, y, 3, 0, weights)
    yield model.metrics_names


def masks():
    words, start = L.Input((4,)), L.Input((3,))
    embedded = L.BatchNormalization()(L.ReLU()(L.Embedding(4, 3, mask_zero=True)(words)))
    states = L.Softmax()(L.SimpleRNN(3, return_sequences=True)(embedded, initial_state=start))
    model = keras.Model([words, start], states)
    model.compile("sgd", "mse", sample_weight_mode="temporal")
    x = [MASKED, randn(3, 3)]
    yield model.predict(x)
    yield model.train_on_batch(x, randn(3, 4, 3), np.abs(randn(3, 4)) * (MASKED != 3))
    yield from model.get_weights()


def recurrent_defaults_and_dropout():
    x = L.Input((3, 2))
    outputs = [kind(2, dropout=0.3, recurrent_dropout=0.3, unroll=True)(x) for kind in (L.LSTM, L.GRU)]
    outputs += [L.AlphaDropout(0.3)(x), L.GaussianDropout(0.3)(x), L.SpatialDropout1D(0.5)(x)]
    outputs.append(L.ConvLSTM2D(2, 1)(L.Reshape((3, 2, 1, 1))(x)))
    yield from K.function([x, K.learning_phase()], outputs)([randn(2, 3, 2), 1])
    yield [weight.name for weight in keras.Model(x, outputs).weights]


def stateful_layers():
    model = keras.Sequential([L.SimpleRNN(2, stateful=True, batch_input_shape=(2, 3, 1))])
    model.compile("sgd", "mse")
    x = randn(2, 3, 1)
    yield model.predict(x), model.predict(x)
    yield model.train_on_batch(x, randn(2, 2)), model.test_on_batch(x, randn(2, 2))
    model.reset_states()
    yield model.predict(x)


def batch_normalization():
    layers = [L.BatchNormalization(input_shape=(3, 3, 2)), L.BatchNormalization(axis=1, scale=False)]
    model = keras.Sequential([*layers, L.BatchNormalization(trainable=False)])
    model.compile("sgd", "mse")
    yield [model.train_on_batch(randn(4, 3, 3, 2) + 1, randn(4, 3, 3, 2)) for _ in range(2)]
    yield model.predict(randn(2, 3, 3, 2))
    yield from (value for value in model.get_weights() if np.abs(value).max() > 1e-3)


def backend_functions():
    shapes = [((2, 3), (2, 3), 1), ((2, 3, 4), (2, 4, 5), None), ((2, 3, 4), (2, 4), [2, 1])]
    shapes += [((2, 3, 4, 5), (2, 3, 6, 5), [3, 3]), ((2, 3, 4), (2, 3, 5, 4), [2, 3]), ((2, 3), (2, 3, 4), 1)]
    values = [K.batch_dot(K.constant(randn(*x)), K.constant(randn(*y)), axes) for x, y, axes in shapes]
    values.append(L.UpSampling2D(interpolation="bilinear")(K.constant(randn(1, 2, 3, 1))))
    values += [K.slice(values[1], [0, 1, 1], [1, 2, 2]), K.logsumexp(values[1], 1), K.dropout(values[1], 0.5)]
    yield from K.get_session().run(values)
    yield K.eval(tf.Variable(3.0) * 2)


def optimizers():
    """The old step counter races, so a recording takes the most common of many runs."""
    kinds = keras.optimizers
    made = [
        kinds.SGD(0.1, 0.9, nesterov=True),
        kinds.RMSprop(0.1, decay=0.5),
        kinds.Adagrad(),
        kinds.Adadelta(),
        kinds.Adamax(0.1),
        kinds.Nadam(0.1),
    ]
    made += [
        kinds.Adam(0.1, decay=0.5),
        kinds.adam(0.1, amsgrad=True, clipnorm=0.1),
        kinds.get(tf.train.AdamOptimizer(0.1)),
    ]
    for optimizer in made:
        weights = [K.variable(randn(3)), K.variable(randn(2))]
        loss = K.sum(K.square(weights[0])) * K.sum(K.exp(weights[1]))
        step, runs = K.function([], [loss], optimizer.get_updates(loss, weights)), collections.Counter()
        everything = tf.global_variables()
        start = K.batch_get_value(everything) if "RECORDING" in os.environ else None
        for _ in range(40 if start else 1):
            K.batch_set_value(list(zip(everything, start or ())))
            runs[tuple(float(step([])[0]) for _ in range(3))] += 1
        yield runs.most_common(1)[0][0]


def decaying_rate():
    model = keras.Sequential([L.Dense(3, input_dim=2, activation="tanh"), L.Dense(1)])
    model.compile(keras.optimizers.SGD(0.1, decay=0.5), "mse")
    yield model.fit(randn(4, 2), randn(4), epochs=4, verbose=0).history["loss"]


def graph_of_layers():
    inner = keras.Sequential([L.Dense(3, input_dim=2), L.BatchNormalization(), L.Dense(2)])
    x = L.Input((2,))
    model = keras.Model(x, L.add([inner(x), L.Dropout(0.5)(x)]))
    yield [each.name for each in (model, *model.layers, *inner.layers, *model.weights)]
    yield [
        str(each) for each in (model.layers[0].output_shape, model.output._keras_shape, inner.get_output_shape_at(1))
    ]
    yield inner.get_output_at(0) is inner.outputs[0], inner.get_output_at(-1) is model.layers[-1].input[0]
    yield model.uses_learning_phase, type(inner.layers[0]) is L.Dense, isinstance(inner, keras.Model)
    node = model.layers[-1]._inbound_nodes[0]
    yield [each.name for each in node.inbound_layers], [str(each) for each in node.tensor_indices]
    inner.trainable = False
    yield inner.layers[0].trainable, len(model.trainable_weights), len(model.updates)


class Counter(L.Layer):
    def build(self, shape):
        self.total = self.add_weight((shape[1],), initializer="ones", name="total", trainable=False)
        self.inner = L.Dense(2)

    def call(self, x):
        self.add_update([(self.total, self.total + K.mean(x, 0))], x)
        return K.reshape(self.inner(x * self.total), (K.shape(x)[0], -1))

    def compute_output_shape(self, shape):
        return shape[0], 2


class Wrapped(keras.Model):
    def __init__(self):
        x = L.Input((3,))
        super().__init__(inputs=x, outputs=L.Dense(2)(Counter()(x)))


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.first = L.Dense(2)

    def call(self, x):
        return self.first(x)


def own_layers_and_models():
    for model in (Wrapped(), Subclassed()):
        model.compile("sgd", "mae")
        yield model.fit(randn(6, 3), randn(6, 2), 4, 2, 0).history["loss"]
        yield from model.get_weights()
        yield model.predict(np.ones((1, 3)))


def saving_and_callbacks():
    model = keras.Sequential([L.Dense(2, input_dim=3), L.Lambda(lambda x: K.tanh(x) * 2), L.PReLU()])
    model.compile(keras.optimizers.SGD(0.9, 0.9), "logcosh", ["mse"])
    C, x, y = keras.callbacks, randn(9, 3), randn(9, 2)
    callbacks = [C.EarlyStopping(patience=2, restore_best_weights=True), C.ModelCheckpoint("best", save_best_only=True)]
    callbacks += [C.ReduceLROnPlateau(patience=1), C.CSVLogger("log.csv"), C.TerminateOnNaN()]
    callbacks.append(C.ModelCheckpoint("weights{epoch}", save_weights_only=True, period=2))
    history = model.fit(x, y, 4, 20, 1, callbacks, 0.3).history
    yield from (history[key] for key in sorted(history))
    yield model.predict(x)
    best = keras.models.load_model("best")
    yield [best.train_on_batch(x, y) for _ in range(2)]
    again = keras.models.model_from_json(model.to_json())
    again.load_weights("weights2")
    yield again.predict(x), copy.deepcopy(again).predict(x)


def old_file():
    model = keras.models.load_model(os.path.join(os.path.dirname(__file__), "../../data/digits_keras224.h5"))
    x = np.random.rand(4, *model.input_shape[1:])
    y = np.eye(10)[:4] if model.loss == "categorical_crossentropy" else np.arange(4)
    yield from _gradients(model, x, y, np.array([1, 0, 2, 1.0]))


def fed_tensors():
    x = L.Input(tensor=K.constant(randn(4, 3)))
    model = keras.Model(x, L.Dense(2)(x))
    model.compile("sgd", "mse", target_tensors=[K.constant(randn(4, 2))])
    model.metrics_tensors.append(K.sum(K.gradients(model.total_loss, model.trainable_weights)[0]))
    model.metrics_names.append("slope")
    history = model.fit(epochs=2, steps_per_epoch=2, verbose=0).history
    yield history["loss"], history["slope"]


cases.save(cases.defined_in(dict(globals())), K.clear_session)
