"""Models of many layers. Whichever `keras` runs this saves them, or opens them if they are there already."""

import os
import pickle
import sys

import keras
import numpy as np
from keras import layers as L

FOLDER = os.path.dirname(os.getcwd())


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


results = {}
for build in (images, sequences, nested):
    path = os.path.join(FOLDER, build.__name__)
    if not os.path.exists(f"{path}.h5"):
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
np.savez(sys.argv[1], **results)
