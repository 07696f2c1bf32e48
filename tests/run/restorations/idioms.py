"""More ways in which scripts used Keras 2.2.4 and TF 1.15, one function each."""

import pickle

import cases
import keras
import numpy as np
import tensorflow as tf
from keras import backend as K
from keras import layers as L
from keras.models import Model, Sequential

randn = np.random.randn


def each_layer():
    x = L.Input((4, 4, 2))
    s = L.Input((4, 2))
    outs = [
        L.Conv2DTranspose(2, 2, strides=2)(x),
        L.SeparableConv2D(2, 2)(x),
        L.DepthwiseConv2D(2)(x),
        L.LocallyConnected2D(2, 2)(x),
        L.ZeroPadding2D(1)(x),
        L.Cropping2D(1)(x),
        L.AveragePooling2D(3, padding="same")(x),
        L.Conv2D(2, 2, dilation_rate=2)(x),
        L.Conv1D(2, 2, padding="causal")(s),
        L.LocallyConnected1D(2, 2)(s),
        L.Dot(1, normalize=True)([s, s]),
        L.Dot((2, 2))([s, s]),
        L.Dot(3)([x, x]),
        L.PReLU("uniform")(s),
        L.ThresholdedReLU(0.3)(s),
        L.ELU()(s),
        L.Permute((2, 1))(s),
        L.Multiply()([s, L.Dense(2)(L.Flatten()(s))]),
        L.UpSampling2D()(x),
        L.UpSampling1D()(s),
        L.GlobalAveragePooling1D()(L.Masking()(s)),
        L.TimeDistributed(L.Dense(2))(s),
        L.Activation("softmax")(s),
        L.Activation("selu")(s),
        L.Activation(L.LeakyReLU())(s),
        L.Dense(2, activation=K.sin)(s),
        L.RNN([L.SimpleRNNCell(1), L.SimpleRNNCell(1)])(s),
        L.Flatten(data_format="channels_first")(x),
    ]
    yield from K.function([x, s], outs)([randn(2, 4, 4, 2), randn(2, 4, 2)])


def stacked_states():
    s = L.Input((4, 2))
    o = L.RNN(
        [L.LSTMCell(1, recurrent_initializer="uniform"), L.LSTMCell(2, recurrent_initializer="uniform")],
        return_state=True,
    )(s)
    yield from K.function([s], o)([randn(2, 4, 2)])


def duplicate_outputs():
    d = L.Dense(1)
    a, b = L.Input((2,)), L.Input((2,))
    m = Model([a, b], [d(a), d(b)])
    m.compile("sgd", ["mse", "mae"], metrics=["mae"])
    yield m.metrics_names
    yield m.evaluate([randn(5, 2), randn(5, 2)], [randn(5), randn(5)], batch_size=2, verbose=0)


def surgery():
    m = Sequential([L.Dense(3, input_dim=2), L.Dense(3), L.Dense(2, activation="softmax")])
    x = randn(2, 2)
    m.layers[-1].activation = keras.activations.linear
    m.layers[0].name = "first"
    yield Model(m.input, m.get_layer("first").output).predict(x)
    yield Model.from_config(Model(m.input, m.output).get_config()).predict(x)
    yield K.function([m.layers[1].input], [m.output])([randn(2, 3)])[0]
    m.pop()
    yield m.predict(x)
    f = Model(m.input, m.output)
    f.layers.pop()
    yield len(f.layers)
    yield f.layers[-1].name
    yield str(m.layers[0].compute_output_shape((None, 2))), str(m.layers[0].input_shape), str(m.get_input_shape_at(0))
    yield m.count_params(), len(m.layers[0].get_config()["kernel_initializer"])


def explicit_input_layer():
    m = Sequential([L.InputLayer(input_shape=(2,)), L.Dense(3), L.Dense(1)])
    yield [each.name for each in m.layers]
    m = Sequential([L.Dense(3), L.Dense(1)])
    m.compile("sgd", "mse")
    yield m.train_on_batch(randn(3, 2), randn(3))
    yield [each.name for each in m.layers]
    t = tf.placeholder("float32", (None, 2))
    m = Sequential([L.InputLayer(input_tensor=t, input_shape=(2,)), L.Dense(2)])
    yield K.get_session().run(m.output, {t: randn(2, 2)})


def on_raw_tensors():
    t = tf.placeholder("float32", (None, 2))
    d = L.Dense(2)
    y = L.Dropout(0.5)(L.BatchNormalization()(d(t)))
    yield K.get_session().run(tf.gradients(y[0, 0], t)[0], {t: randn(3, 2), K.learning_phase(): 1})
    yield d.output is not None, d.input is t
    m = Sequential([L.Dense(2, input_dim=2), L.BatchNormalization()])
    z = m(t)
    yield len(m.get_updates_for(t)), len(m.updates)
    yield m.get_output_at(1) is z


def nested_inner_nodes():
    m = Sequential([L.Dense(2, input_dim=2)])
    x = L.Input((2,))
    m(x)
    y = L.Input((2,))
    o = m.layers[0](y)
    yield m.layers[0].get_output_at(1) is o, len(m.layers[0]._inbound_nodes)


def feed_variable():
    v = K.variable(randn(2))
    f = K.function([v], K.gradients(K.sum(v**3), v))
    yield f([np.ones(2)])[0]
    m = Sequential([L.Dense(1, input_dim=2)])
    yield K.get_session().run(m.output, {m.input: np.ones((1, 2)), m.weights[0]: np.ones((2, 1))})
    i = L.Input(tensor=K.variable(randn(1, 2)))
    m = Model(i, L.Dense(2)(i))
    yield K.function([], K.gradients(m.output, i))([])[0]


def gradient_in_layer():
    x = L.Input((2,))
    y = L.Dense(1, activation="tanh")(x)
    g = L.Lambda(lambda a: K.gradients(a[0], a[1])[0], output_shape=(2,))([y, x])
    m = Model(x, g)
    m.compile("sgd", "mse")
    yield m.train_on_batch(randn(3, 2), randn(3, 2))
    z = L.Input((2,))
    yield Model(z, m(z)).predict(randn(2, 2))


def constraints_and_sparse():
    m = Sequential(
        [
            L.Embedding(5, 2, input_length=2, embeddings_constraint=keras.constraints.unit_norm(1)),
            L.Flatten(),
            L.Dense(2, kernel_constraint="non_neg", activation="softmax"),
        ]
    )
    m.compile(
        keras.optimizers.SGD(0.1, 0.9, clipnorm=0.1),
        "sparse_categorical_crossentropy",
        ["acc", "sparse_top_k_categorical_accuracy"],
    )
    yield m.train_on_batch(np.array([[1, 1], [2, 3]]), [0, 1])
    yield from m.get_weights()
    yield pickle.loads(pickle.dumps(m)).predict(np.array([[1, 2]]))


def phase():
    K.set_learning_phase(1)
    m = Sequential([L.Dropout(0.5, input_shape=(6,)), L.BatchNormalization()])
    yield m.predict(randn(3, 6))
    m.compile("sgd", "mse")
    yield m.train_on_batch(randn(3, 6), randn(3, 6))


def mc_dropout():
    x = L.Input((6,))
    m = Model(x, L.Dropout(0.5)(L.Dropout(0.5)(x, training=True)))
    yield m.predict(randn(2, 6))
    z = L.Input((6,))
    yield Model(z, m(z)).predict(randn(2, 6))


def generator():
    def g():
        while 1:
            yield np.ones((2, 2)), np.ones(2)

    m = Sequential([L.Dense(1, input_dim=2)])
    m.compile("sgd", "mse")
    h = m.fit_generator(g(), 2.0, 2, verbose=0, validation_data=g(), validation_steps=1).history
    yield h["loss"], h["val_loss"]
    yield m.predict_generator(g(), 2)
    yield m.predict_on_batch(np.ones((1, 2)))
    yield m.predict([[[1, 2]]])
    yield m.fit([[[1, 2]]], [1], verbose=0).history["loss"]


def images():
    turned = keras.preprocessing.image.ImageDataGenerator(
        rotation_range=20, horizontal_flip=True, width_shift_range=0.2
    )
    yield next(turned.flow(np.random.rand(2, 6, 6, 3), seed=1))
    yield keras.applications.vgg16.preprocess_input(np.random.rand(1, 2, 2, 3))


def loop_after_a_run():
    m = Sequential([L.LSTM(2, input_shape=(3, 1), recurrent_initializer="uniform")])
    x = randn(2, 3, 1)
    m.predict(x)
    yield K.function([m.input], K.gradients(m.output, m.input))([x])[0]


def backend_functions():
    a = K.constant(randn(2, 3))
    v = K.variable(1.0)
    K.set_value(v, 3.0)
    vals = [
        K.std(a, 1),
        K.var(a),
        K.switch(a > 0, a, a * 2),
        K.relu(a, 0.1, 0.5),
        K.hard_sigmoid(a),
        K.l2_normalize(a, 1),
        K.repeat_elements(a, 2, 1),
        K.tile(a, [1, 2]),
        K.random_binomial((3,), 0.5),
        K.truncated_normal((2,)),
        K.random_uniform_variable((2,), 0, 1) * 1,
        K.random_normal_variable((2,), 0, 1) * 1,
        K.cumsum(a, 1),
        K.arange(3),
        K.one_hot(K.argmax(a), 3),
        v * 1,
        K.clip(a, 0, None),
        K.eye(2) * 1,
        K.softmax(a, 0),
        K.pow(a, 2),
        K.concatenate([a, a]),
        K.in_test_phase(a, a * 2),
        K.gradients(K.sqrt(K.abs(a)), a)[0],
        K.cast(K.any(a > 0), "float32"),
    ]
    for x in vals:
        yield K.eval(x)


def tf_ops():
    a = tf.constant(randn(1, 4, 4, 1), "float32")
    vals = [
        tf.image.resize_images(a, (6, 6)),
        tf.nn.dropout(a, 0.5, seed=1),
        tf.nn.lrn(a),
        tf.hessians(tf.reduce_sum(a**3), a)[0],
        tf.layers.conv2d(a, 2, 2, kernel_initializer=tf.glorot_uniform_initializer(1)),
        tf.div(5, 2),
        tf.py_func(lambda z: z * 2, [a], tf.float32),
        tf.image.per_image_standardization(a[0]),
        tf.contrib.layers.xavier_initializer(seed=1)((2, 2)),
        tf.contrib.layers.xavier_initializer(False, seed=1)((2, 2)),
        tf.contrib.layers.l2_regularizer(0.1)(a),
        tf.keras.layers.Dense(2, kernel_initializer=tf.keras.initializers.he_normal(3))(a),
        tf.keras.layers.Dropout(0.5, seed=2)(a, training=True),
    ]
    for x in vals:
        yield K.eval(x)


def tf_keras_attributes():
    m = tf.keras.Sequential(
        [tf.keras.layers.InputLayer((2,)), tf.keras.layers.Dense(2), tf.keras.layers.BatchNormalization()]
    )
    m.compile("adam", "mse", ["mae"])
    yield [each.name for each in m.layers]
    yield m.metrics_names
    yield len(m._targets), len(m.sample_weights)
    m.layers[0].trainable = False
    yield len(m.trainable_weights)

    class A(tf.keras.layers.Layer):
        def build(s, sh):
            s.w = s.add_variable("w", (sh[-1].value,), initializer="ones")

        def call(s, x):
            s.add_update(tf.assign_add(s.w, [1.0, 1.0]), x)
            return x * s.w

    yield len(A().apply(m.output).shape)


def tf_keras_validation():
    m = tf.keras.Sequential([tf.keras.layers.Dense(1, input_dim=2, kernel_initializer="ones")])
    m.compile("sgd", "mse")
    seen = []

    class C(tf.keras.callbacks.Callback):
        def on_epoch_end(s, e, logs):
            seen.append(s.validation_data is None)

    yield m.fit(randn(6, 2), randn(6), 4, 2, 0, [C()], 0.3).history["loss"]
    yield seen


cases.save(cases.defined_in(dict(globals())), lambda: (K.clear_session(), tf.keras.backend.clear_session()))
