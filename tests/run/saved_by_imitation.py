"""Opens and uses the files in the folder `saved`. With the argument `save`, it writes them first.

tests/data/saved_by_imitation.zip is that folder, from a release whose `run --offline` imitated Keras 2.2.4, with the
numbers that this script gave there. It stands for files that users have, so it is never rewritten.
"""

import os
import pickle
import sys

import keras
import numpy as np
from keras import layers as L

FOLDER = "saved"
SAVES = "save" in sys.argv


def images():
    x = L.Input((8, 8, 2))
    y = L.Conv2D(3, 3, padding="same", kernel_regularizer=keras.regularizers.l2(0.1), kernel_constraint="max_norm")(x)
    y = L.SeparableConv2D(3, 2, padding="same")(L.LeakyReLU()(L.BatchNormalization()(y)))
    y = L.Conv2DTranspose(2, 2)(L.DepthwiseConv2D(2)(L.UpSampling2D()(L.MaxPooling2D()(y))))
    y = L.Cropping2D(1)(L.ZeroPadding2D(1)(L.PReLU()(L.SpatialDropout2D(0.0)(y))))
    y = L.concatenate([L.GlobalAveragePooling2D()(y), L.Flatten()(L.AveragePooling2D()(L.add([x, y])))])
    model = keras.Model(x, L.Softmax()(L.Dense(2)(L.ReLU(6.0)(L.Dropout(0.0)(y)))))
    model.compile(keras.optimizers.Adam(0.01), "categorical_crossentropy", ["accuracy"])
    return model


def sequences():
    model = keras.Sequential([L.Embedding(3, 4, mask_zero=True, input_length=5)])
    model.add(L.Bidirectional(L.LSTM(3, return_sequences=True)))
    model.add(L.TimeDistributed(L.Dense(2, activation="tanh")))
    model.add(L.GRU(3, return_sequences=True))
    model.add(L.SimpleRNN(2))
    model.add(L.Dense(1))
    model.compile(keras.optimizers.RMSprop(), "hinge")
    return model


def nested():
    inner = keras.Sequential([L.Reshape((3, 2), input_shape=(6,)), L.Conv1D(2, 2), L.GlobalMaxPooling1D()])
    x = L.Input((6,))
    shared = keras.Model(x, L.GaussianNoise(0.0)(inner(x)))
    y = L.Input((6,))
    doubled = L.Lambda(lambda z, by: z * by, arguments={"by": 2}, output_shape=(6,))(y)
    steps = L.Permute((2, 1))(L.RepeatVector(2)(L.multiply([shared(y), shared(doubled)])))
    first, state = L.GRU(2, return_state=True)(L.RNN([L.GRUCell(2), L.LSTMCell(2)], True)(steps))
    model = keras.Model(y, [L.dot([first, state], 1), L.Activation("sigmoid")(L.GRU(2)(steps, initial_state=state))])
    model.compile(keras.optimizers.SGD(0.1, 0.9), ["mse", "binary_crossentropy"], loss_weights=[1.0, 0.5])
    return model


def numbers(model):
    random = np.random.RandomState(0)
    x = random.randint(0, 3, (4, *model.input_shape[1:]))
    y = [random.rand(4, *keras.backend.int_shape(each)[1:]) for each in model.outputs]
    return np.hstack([model.train_on_batch(x, y) for _ in range(2)])


class Scaled(L.Layer):
    def __init__(self, factor, **options):
        super().__init__(**options)
        self._factor = factor

    def build(self, shape):
        self.kernel = self.add_weight(name="kernel", shape=(shape[-1],), initializer="ones")

    def call(self, x):
        return x * self.kernel * self._factor


class OwnDense(L.Dense):
    pass


class OwnNormalization(L.BatchNormalization):
    pass


class OwnStopping(keras.callbacks.EarlyStopping):
    pass


def small_model(*layers, optimizer="sgd", loss="mse", metrics=None):
    model = keras.Sequential(list(layers) or [L.Dense(2, kernel_initializer="ones", input_shape=(2,))])
    model.compile(optimizer, loss, metrics)
    return model


def losses_of(model, epochs=2, callbacks=None):
    x = np.arange(8).reshape(4, 2) / 8
    logs = model.fit(x, np.eye(2)[[0, 1, 1, 0]], epochs=epochs, callbacks=callbacks, shuffle=False, verbose=0).history
    return np.hstack([logs[key] for key in sorted(logs)])


def parts():
    """All that could be pickled beside models. A stock layer or an optimizer could not, but for its class."""
    initializers, callbacks = keras.initializers, keras.callbacks
    used = callbacks.EarlyStopping("loss", restore_best_weights=True)
    losses_of(small_model(), callbacks=[used])
    return {
        "layers": [
            Scaled(2, name="first", input_shape=(2,)),
            OwnNormalization(),
            Scaled(0.5, trainable=False),
            OwnDense(2, activation="tanh", kernel_initializer="ones", activity_regularizer=keras.regularizers.l2(0.1)),
        ],
        "optimizers": [keras.optimizers.SGD, keras.optimizers.RMSprop, keras.optimizers.Adagrad],
        "losses": [keras.losses.hinge, keras.losses.binary_crossentropy, keras.losses.cosine_proximity],
        "metric": keras.metrics.binary_accuracy,
        "initializers": [
            *(initializers.Zeros(), initializers.Ones(), initializers.Constant(3), initializers.Identity(2)),
            *(initializers.RandomUniform(1, 2, 5), initializers.RandomNormal(1, 2, 5), initializers.he_normal(5)),
            *(initializers.TruncatedNormal(1, 2, 5), initializers.Orthogonal(2, 5)),
        ],
        "stoppers": [
            callbacks.EarlyStopping("loss", min_delta=0.04, patience=1),
            OwnStopping("loss", min_delta=0.01, patience=3, mode="max"),
            used,
        ],
        "writers": [callbacks.ModelCheckpoint("epoch{epoch}.h5", period=2), callbacks.CSVLogger("epochs.csv")],
        "board": callbacks.TensorBoard("board"),
        "functions": [keras.Input, keras.backend.logsumexp, keras.models.load_model, keras.initializers.serialize],
    }


def use(found):
    model = small_model(*found["layers"])
    yield "layers", losses_of(model)
    yield "names", [model.layers[0].name, str(len(model.trainable_weights))]
    for optimizer, loss in zip(found["optimizers"], found["losses"]):
        yield loss.__name__, losses_of(small_model(optimizer=optimizer(), loss=loss, metrics=[found["metric"]]))
    for initializer in found["initializers"]:
        assert type(initializer) is getattr(keras.initializers, type(initializer).__name__)
        # The signs of an orthogonal matrix depend on NumPy's version.
        kernel = small_model(L.Dense(2, kernel_initializer=initializer, input_shape=(2,))).get_weights()[0]
        yield type(initializer).__name__, abs(kernel)
    yield "held", losses_of(found["stoppers"][-1].model)
    yield "best", np.hstack([found["stoppers"][-1].best, *map(np.ravel, found["stoppers"][-1].best_weights)])
    yield "epochs", [len(losses_of(small_model(), 30, [each])) for each in found["stoppers"]]
    losses_of(small_model(), 3, [*found["writers"], found["board"]])
    yield "written", [os.path.exists(name) for name in ("epoch1.h5", "epoch2.h5", "epochs.csv", "board")]
    make_input, logsumexp, load_model, serialize = found["functions"]
    assert (make_input, logsumexp, load_model) == (keras.Input, keras.backend.logsumexp, keras.models.load_model)
    assert serialize(keras.initializers.Constant(3)) == {"class_name": "Constant", "config": {"value": 3}}


results = {}
for build in (images, sequences, nested):
    path = os.path.join(FOLDER, build.__name__)
    if SAVES:
        model = build()
        numbers(model)
        model.save(f"{path}.h5")
        with open(f"{path}.pickle", "wb") as file:
            pickle.dump(model, file)
        with open(f"{path}.json", "w") as file:
            file.write(model.to_json())
    with open(f"{path}.pickle", "rb") as pickled, open(f"{path}.json") as text:
        model, from_json = pickle.load(pickled), keras.models.model_from_json(text.read())
    assert isinstance(model, keras.Model)
    from_json.load_weights(f"{path}.h5")
    results[f"{build.__name__}.json"] = np.hstack([each.ravel() for each in from_json.get_weights()])
    results[f"{build.__name__}.pickle"] = numbers(model)
    results[f"{build.__name__}.h5"] = numbers(keras.models.load_model(f"{path}.h5"))
if SAVES:
    with open(os.path.join(FOLDER, "parts.pickle"), "wb") as file:
        pickle.dump(parts(), file)
with open(os.path.join(FOLDER, "parts.pickle"), "rb") as file:
    results.update(use(pickle.load(file)))
np.savez(sys.argv[1], **results)
