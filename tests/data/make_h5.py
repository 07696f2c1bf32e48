"""Writes h5/WRITER_MODEL.h5, each with an .npz of what the model computed on the stack that saved it.

Run `python -m tests.data.make_h5 WRITER` from the project's root: `keras224` and `tf115` on the tf1.15 stack,
`tf215` on tf2.15. The recordings owe nothing to legacy-grads.
"""

import importlib
import os
import sys

import numpy as np
import tensorflow as tf

from ..loading import custom_objects

WRITERS = {
    "keras224": ["sequential", "images", "recurrent", "masks", "nested", "losses", "custom", "cudnn", "undeclared"],
    "tf115": ["masks", "nested", "losses", "custom", "ops"],
    "tf215": ["ops", "attention"],
}
ROWS = 4
WRITER = sys.argv[1]
keras = importlib.import_module("keras" if WRITER.startswith("keras") else "tensorflow.keras")
L, K = keras.layers, keras.backend
IS_TF_KERAS = not WRITER.startswith("keras")
OPTIMIZERS = getattr(keras.optimizers, "legacy", keras.optimizers)
random = np.random.RandomState(0)


def normal(*shape):
    return random.randn(ROWS, *shape).astype("float32")


def joined(tensors):
    return L.Concatenate()([each if len(each.shape) == 2 else L.Flatten()(each) for each in tensors])


def compiled(inputs, outputs, loss="mse", optimizer="sgd", **options):
    model = keras.Model(inputs, outputs)
    model.compile(optimizer, loss, **options)
    return model


def sequential():
    ids = np.array([[1, 2, 3, 0], [4, 0, 0, 0], [0, 2, 1, 5], [3, 3, 1, 2]])
    penalty, limit = keras.regularizers.l1_l2(0.01, 0.02), keras.constraints.max_norm(3)
    model = keras.Sequential(
        [
            L.Embedding(6, 3, mask_zero=True, input_length=4, name="words"),
            L.LSTM(3, recurrent_activation="hard_sigmoid", name="reader"),
            L.Dense(4, activation="hard_sigmoid", trainable=False, name="frozen"),
            L.Dropout(0.5, name="dropout"),
            L.Dense(3, activation="softmax", kernel_regularizer=penalty, kernel_constraint=limit, name="scores"),
        ]
    )
    optimizer = OPTIMIZERS.Adam(lr=0.02, beta_1=0.8, decay=0.5)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["acc", "sparse_categorical_crossentropy"])
    return model, [ids], [np.array([[0], [2], [1], [2]])]


def undeclared():
    model = keras.Sequential([L.Dense(3, activation="tanh"), L.Dense(2)])
    model.compile(OPTIMIZERS.RMSprop(lr=0.01, clipnorm=1.0), "mae")
    x, y = normal(5), normal(2)
    model.train_on_batch(x, y)
    return model, [x], [y]


def images():
    line, image, volume = L.Input((6, 2)), L.Input((5, 4, 2)), L.Input((3, 3, 3, 1))
    x = L.Conv1D(2, 2, padding="causal", dilation_rate=2)(L.Cropping1D((1, 0))(L.ZeroPadding1D((0, 2))(line)))
    x = L.LocallyConnected1D(2, 3, strides=2)(L.UpSampling1D()(L.SeparableConv1D(2, 2)(x)))
    ends = [L.MaxPooling1D()(x), L.AveragePooling1D(2, padding="same")(x), L.GlobalMaxPooling1D()(x)]
    x = L.Conv2D(2, 3, padding="same", strides=2, name="conv1/conv")(L.ZeroPadding2D(((1, 0), (0, 2)))(image))
    x = L.UpSampling2D((2, 3), interpolation="bilinear")(L.BatchNormalization(name="conv1/bn")(x))
    x = L.DepthwiseConv2D(2, depth_multiplier=2)(L.Cropping2D(((0, 1), (2, 2)))(L.LeakyReLU(0.1)(x)))
    x = L.SeparableConv2D(2, 2)(L.PReLU(shared_axes=[1, 2])(L.SpatialDropout2D(0.5)(x)))
    x = L.Conv2DTranspose(2, 3, strides=2, padding="same", output_padding=0)(L.ELU(0.7)(x))
    ends += [L.AveragePooling2D(padding="same")(x), L.GlobalAveragePooling2D()(L.MaxPooling2D()(L.UpSampling2D()(x)))]
    ends += [L.LocallyConnected2D(2, (2, 3), strides=(2, 1), activation="tanh")(x)]
    ends += [L.LocallyConnected2D(2, 2, data_format="channels_first")(L.Permute((3, 1, 2))(image))]
    ends += [L.Flatten(data_format="channels_first")(x)]
    x = L.Conv3DTranspose(1, 2)(L.Conv3D(2, 2)(L.Cropping3D(1)(L.ZeroPadding3D(1)(volume))))
    ends += [L.MaxPooling3D()(x), L.GlobalAveragePooling3D()(L.AveragePooling3D(3)(L.UpSampling3D()(x)))]
    flat = L.AlphaDropout(0.1)(L.GaussianDropout(0.2)(L.GaussianNoise(2.0)(L.Dense(4)(joined(ends)))))
    a, b = L.ThresholdedReLU(0.1)(flat), L.ReLU(0.8, negative_slope=0.2, threshold=0.1)(flat)
    merged = [merge()([a, flat, b]) for merge in (L.Add, L.Multiply, L.Average)] + [L.Subtract()([a, b])]
    merged += [L.Maximum()([b, L.Softmax()(flat)]), L.Minimum()([b, L.Activation("selu")(flat)])]
    merged += [L.Dot(1, normalize=True)([flat, b]), L.Dot((2, 1))([L.RepeatVector(2)(b), L.Reshape((4, -1))(flat)])]
    model = compiled([line, image, volume], joined(ends + merged))
    return model, [normal(6, 2), normal(5, 4, 2), normal(3, 3, 3, 1)], None


def recurrent():
    steps, film = L.Input(batch_shape=(ROWS, 3, 2)), L.Input(batch_shape=(ROWS, 2, 3, 3, 1))
    x, h, c = L.LSTM(2, return_sequences=True, return_state=True, go_backwards=True)(steps)
    both = L.Bidirectional(L.GRU(2, return_state=True, go_backwards=True), merge_mode=None)(x, initial_state=[h, c])
    ends = [*both, L.SimpleRNN(2, stateful=True)(x), L.GRU(2, reset_after=True, unroll=True)(steps)]
    ends += tf.nest.flatten(L.RNN([L.LSTMCell(2), L.GRUCell(2)], return_state=True)(x))
    ends += [L.ConvLSTM2D(1, 2)(film), L.TimeDistributed(L.Conv2D(1, 2))(film)]
    return compiled([steps, film], joined(ends)), [3 * normal(3, 2), 3 * normal(2, 3, 3, 1)], None


def masks():
    ids, steps, start = L.Input((4,), dtype="int32"), L.Input((4, 2)), L.Input((2,))
    words, values = L.Embedding(5, 2, mask_zero=True)(ids), L.Masking()(steps)
    both = L.Bidirectional(L.SimpleRNN(2, return_sequences=True), merge_mode="sum")(words)
    started = L.GRU(2, return_sequences=True)(L.TimeDistributed(L.Dense(2))(values), initial_state=start)
    mixed = [L.Multiply()([both, started]), L.Add()([both, L.Dense(2)(steps)]), L.Concatenate()([words, values])]
    mixed += [(L.Softmax() if WRITER != "tf215" else L.ELU())(words), L.ReLU()(words)]
    last = L.Concatenate()([L.GlobalAveragePooling1D()(each) for each in mixed])
    plain = L.Lambda(lambda pair: pair[0] - pair[1], name="difference")(
        [L.Concatenate()(mixed[:1] + mixed[3:4]), mixed[2]]
    )
    x = normal(4, 2)
    x[0, :2] = x[1, 3:] = x[2, 1] = 0
    data = [np.array([[1, 2, 3, 0], [0, 4, 0, 1], [2, 2, 0, 0], [3, 4, 1, 2]]), x, normal(2)]
    return compiled([ids, steps, start], joined([last, plain])), data, None


def nested():
    """A frozen model inside a nested one: the file does not record that, but orders the weights by it."""
    base = keras.Sequential([L.Dense(3, input_shape=(3,), name="base_dense")], name="base")
    source = L.Input((3,))
    x = L.BatchNormalization(name="norm")(L.Dense(3, trainable=False, name="frozen")(base(source)))
    block = keras.Model(source, [L.Dense(3, name="head")(x), x], name="block")
    tail = keras.Sequential([L.Dense(2, name="tail_dense"), L.BatchNormalization(name="tail_norm")], name="tail")
    stem = keras.Sequential([L.Dense(2, input_shape=(3,), name="stem_dense"), L.BatchNormalization()], name="stem")
    left, right, steps = L.Input((3,), name="left"), L.Input((3,), name="right"), L.Input((2, 3), name="steps")
    shared = L.Dense(3, activation="tanh", name="shared")
    first, second = block(shared(left)), block(shared(shared(right)))
    always = L.BatchNormalization(name="always_training")(first[1], training=True)
    after = L.Dropout(0.5)(tail(L.Add()([always, second[0]])))
    outputs = [L.Dense(2, name="a")(after), L.TimeDistributed(stem, name="b")(steps), L.Dense(1, name="c")(first[0])]
    base.trainable = False
    model = compiled([left, right, steps], outputs, {"a": "mse", "b": "mae", "c": "mse"}, loss_weights={"b": 0.25})
    return model, [normal(3), normal(3), normal(2, 3)], None


def losses():
    names = ["cosine_proximity", "hinge", "squared_hinge", "logcosh", "kullback_leibler_divergence", "poisson"]
    names += ["categorical_hinge", "binary_crossentropy", "mape", "msle"]
    if IS_TF_KERAS:
        names[0] = "cosine_similarity"
        names += [keras.losses.Huber(0.3, reduction="sum"), keras.losses.CosineSimilarity(reduction="sum")]
    source = L.Input((2,))
    x = L.Dense(3, activation="sigmoid")(source)
    outputs = [L.Activation("linear")(x) for _ in names]
    weights = [1e-8 if name == "mape" else 0.5 + position / 4 for position, name in enumerate(names)]
    optimizer = OPTIMIZERS.SGD(lr=0.125, momentum=0.5, nesterov=True)
    model = compiled(source, outputs, names, optimizer, loss_weights=weights, metrics=["mae"])
    return model, [normal(2)], [np.eye(3, dtype="float32")[[0, 2, 1, 2]]] * len(names)


def custom():
    objects = custom_objects.for_keras(keras)
    values, ids = L.Input((2, 3)), L.Input((2,), dtype="int32")
    x = objects["Gate"]("hard_sigmoid", keras.regularizers.l2(0.1), name="gate")(values)
    x = L.Lambda(objects["scaled"], arguments={"factor": 1.5}, output_shape=lambda shape: shape, name="lambda_1")(x)
    x = L.Dense(3, activation=objects["cube"], name="dense")(x)
    hot = L.Lambda(lambda ids: tf.one_hot(ids, 3), output_shape=lambda shape: (None, 2, 3), name="one_hot")(ids)
    x = L.Lambda(lambda pair: pair[0] - pair[1], output_shape=(2, 3), name="difference")([x, hot])
    options = {"metrics": [objects["largest_error"]], "sample_weight_mode": "temporal"}
    model = compiled([values, ids], x, objects["quartic_loss"], OPTIMIZERS.Nadam(), **options)
    return model, [normal(2, 3), np.array([[0, 1], [2, 2], [1, 0], [0, 2]])], None


def cudnn(on_gpu=True):
    """The layers can be saved without a GPU. Keras converts their weights for the plain ones, which are recorded."""
    plain = {} if on_gpu else {"recurrent_activation": "sigmoid"}
    lstm = (L.CuDNNLSTM if on_gpu else L.LSTM)(2, return_sequences=True, **plain)
    gru = L.CuDNNGRU(3) if on_gpu else L.GRU(3, reset_after=True, **plain)
    model = keras.Sequential([L.Bidirectional(lstm, input_shape=(3, 3)), gru])
    model.compile("adagrad", "mse")
    return model, [normal(3, 3)], None


def ops():
    source = L.Input((4,))
    x = L.Dense(4, name="hidden")(source)
    mixed = tf.concat([tf.exp(x[:, :2] * 0.5), 1.0 - tf.reduce_sum(x, axis=1, keepdims=True), x[..., ::2]], axis=1)
    model = keras.Model(source, L.Dense(2, name="out")(tf.reshape(mixed, [-1, 5])))
    model.add_loss(0.1 * tf.reduce_mean(tf.square(L.Dense(1, name="only_in_loss")(x))))
    model.add_metric(tf.reduce_mean(x), name="mean_x", aggregation="mean")
    model.compile("adadelta", {"out": keras.losses.MeanSquaredError()}, metrics=[keras.metrics.MeanAbsoluteError()])
    return model, [normal(4)], None


def attention():
    steps = L.Input((3, 4))
    x = L.LayerNormalization()(L.MultiHeadAttention(2, 2)(steps, L.Normalization()(steps)))
    x = L.Dense(2, activation="gelu")(L.GRU(2, recurrent_activation="hard_sigmoid")(x))
    model = compiled({"steps": steps}, {"score": x}, {"score": "huber"}, metrics={"score": ["accuracy"]})
    return model, [normal(3, 4)], None


def write(name, folder):
    K.clear_session()
    random.seed(0)
    if name == "cudnn":
        K.set_session(tf.Session(config=tf.ConfigProto(graph_options=tf.GraphOptions(place_pruned_graph=True))))
    model, x, y = globals()[name]()
    weights = [each for layer in model.layers for each in layer.weights if "add_metric" not in layer.name]
    values = [random.uniform(-0.9, 0.9, K.int_shape(each)) for each in weights]
    K.batch_set_value([(w, value + 1.4 * ("variance" in w.name)) for w, value in zip(weights, values)])
    if name == "attention":
        model.get_layer("normalization").finalize_state()
    path = os.path.join(folder, f"{WRITER}_{name}")
    model.save(path + ".h5")
    if name == "cudnn":
        model = cudnn(on_gpu=False)[0]
        model.load_weights(path + ".h5")
    if name == "nested" and not IS_TF_KERAS:  # Keras itself forgets that a model was frozen
        model.get_layer("block").get_layer("base").trainable = True
    y = y or [normal(*K.int_shape(output)[1:]) for output in model.outputs]
    trained = model.trainable_weights
    predictions, loss, gradients = (eager_step if tf.executing_eagerly() else graph_step)(model, trained, x, y)
    arrays = {"x": x, "y": y, "prediction": predictions, "weight": K.batch_get_value(trained), "gradient": gradients}
    named = {f"{kind}_{i}": array for kind, group in arrays.items() for i, array in enumerate(group)}
    np.savez_compressed(path + ".npz", loss=loss, **named)


def graph_step(model, weights, x, y):
    feeds = model._feed_inputs + model._feed_targets + model._feed_sample_weights
    ones = [np.ones(each.shape[: K.ndim(feed)]) for each, feed in zip(y, model._feed_sample_weights)]
    gradients = [tf.convert_to_tensor(each) for each in K.gradients(model.total_loss, weights)]
    found = K.function(feeds, [*model.outputs, model.total_loss, *gradients])([*x, *y, *ones])
    return found[: len(y)], found[len(y)], found[len(y) + 1 :]


def eager_step(model, weights, x, y):
    with tf.GradientTape() as tape:
        outputs = model(tf.nest.pack_sequence_as(model.input, list(map(tf.constant, x))), training=False)
        labels = tf.nest.pack_sequence_as(outputs, list(map(tf.constant, y)))
        loss = model.compiled_loss(labels, outputs, regularization_losses=model.losses)
    return tf.nest.flatten(outputs), loss, [tf.convert_to_tensor(each) for each in tape.gradient(loss, weights)]


if __name__ == "__main__":
    for each in WRITERS[WRITER]:
        write(each, os.path.join(os.path.dirname(os.path.abspath(__file__)), "h5"))
