"""Wrote saved_v1.zip: models that hold objects of legacy_grads, as its first release saved them.

    python make_saved.py old FOLDER         on tf1.15: the files that the next two load
    python make_saved.py keras3 FOLDER      with Keras 3.16, and with 3.4
    python make_saved.py keras2 FOLDER      on tf2.15
    legacy-grads run make_saved.py run FOLDER

The zip file keeps those that can be opened again. They stand for files that users have, so they are never rewritten.
"""

import pickle
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

import legacy_grads as lg

L = keras.layers
RANDOM = np.random.RandomState(0)
STEPS = (RANDOM.randn(4, 4, 2) * [[0], [1], [1], [0]]).astype("float32")
OLD_INPUTS = [STEPS, RANDOM.randn(4, 2).astype("float32")]
OLD_LABELS = [RANDOM.randint(0, 2, (4, 2)).astype("float32") for _ in range(3)]


def of_keras224():
    steps, state = keras.Input((4, 2)), keras.Input((2,))
    masked = L.Masking()(steps)
    both = L.Bidirectional(L.GRU(1, return_sequences=True))(masked)
    merged = L.Add()([both, L.SimpleRNN(2, return_sequences=True)(masked, initial_state=state)])
    read = L.SimpleRNN(2)(L.TimeDistributed(L.Dense(2, activation="hard_sigmoid"))(merged))
    image = L.UpSampling2D(interpolation="bilinear")(L.Reshape((2, 2, 2))(steps))
    local = L.Flatten()(L.LocallyConnected2D(2, 4)(image))
    noisy = L.Dropout(0.5)(L.GaussianNoise(2.0)(L.ThresholdedReLU(0.1)(state)), training=False)
    model = keras.Model([steps, state], [read, local, noisy])
    model.compile("sgd", ["hinge", "squared_hinge", "cosine_proximity"])
    return model


def of_tf115():
    api = tf.keras
    steps, state = api.Input((4, 2)), api.Input((2,))
    read = api.layers.SimpleRNN(2)(api.layers.ReLU()(api.layers.Softmax()(api.layers.Masking()(steps))))
    model = api.Model([steps, state], [read, api.layers.Dense(2)(tf.sin(state)), api.layers.Dense(2)(state)])
    huber, cosine = api.losses.Huber(0.3, reduction="sum"), api.losses.CosineSimilarity(reduction="sum")
    model.compile("sgd", [huber, cosine, "cosine_similarity"])
    return model


def loaded_models(folder):
    for name in ("keras224", "tf115"):
        yield f"loaded_{name}", (lg.load(folder / f"old_{name}.h5"), OLD_INPUTS, OLD_LABELS)


def with_losses(losses, optimizer, activation):
    inputs = keras.Input((3,))
    hidden = L.Dense(2, activation=activation)(inputs)
    model = keras.Model(inputs, [L.Activation("softmax")(hidden) for _ in losses])
    model.compile(optimizer, losses)
    random = np.random.RandomState(0)
    x, y = [random.randn(4, 3).astype("float32")], [np.eye(2, dtype="float32")[[0, 1, 1, 0]] for _ in losses]
    y = [labels[:, :1] if "sparse" in str(getattr(loss, "name", loss)) else labels for labels, loss in zip(y, losses)]
    model.train_on_batch(x, y)
    return model, x, y


def models_of_keras3(folder):
    from legacy_grads import pinned

    names = [name for name in pinned.__all__ if getattr(pinned, name).__module__.endswith(".losses")]
    yield "pinned_names", with_losses(pinned.loss(names), pinned.RMSprop(0.01), "tanh")
    yield "pinned_wrapped", with_losses(pinned.loss([pinned.hinge, pinned.poisson]), pinned.Adagrad(0.1), "tanh")
    yield from loaded_models(folder)
    if not keras.__version__.startswith("3.4."):  # where the backend cannot be imported
        from legacy_grads import backend as K

        yield "backend", with_losses(["mse", "mae"], "sgd", K.hard_sigmoid)


def models_under_run(folder):
    yield "standalone", with_losses(["hinge", "categorical_crossentropy"], "rmsprop", "hard_sigmoid")


def record(stem, model, x, y):
    predictions = model.predict_on_batch(x)
    arrays = {f"{group}_{i}": each for group, values in (("x", x), ("y", y)) for i, each in enumerate(values)}
    arrays.update(predictions=np.concatenate(predictions), loss=np.ravel(model.evaluate(x, y, verbose=0))[0])
    if "loaded" not in stem.name:  # a step shows the optimizer's formula and its state
        model.train_on_batch(x, y)
        arrays["loss_after_a_step"] = np.ravel(model.evaluate(x, y, verbose=0))[0]
    np.savez(stem.with_suffix(".npz"), **arrays)


def main(kind, folder):
    if kind == "old":
        of_keras224().save(str(folder / "old_keras224.h5"))
        of_tf115().save(str(folder / "old_tf115.h5"))
        return
    models = {"keras3": models_of_keras3, "keras2": loaded_models, "run": models_under_run}[kind]
    writer = "keras" + "".join(keras.__version__.split(".")[:2]) if kind.startswith("keras") else kind
    for name, (model, x, y) in models(folder):
        stem = folder / f"{writer}_{name}"
        model.save(str(stem.with_suffix(".h5")))
        if kind == "run":
            history = keras.callbacks.History()  # people pickle what fit returns, and it holds the model
            history.set_model(model)
            parts = [history, keras.losses.hinge, keras.initializers.glorot_uniform(), keras.callbacks.EarlyStopping()]
            stem.with_suffix(".pickle").write_bytes(pickle.dumps([model, *parts], 2))
        else:
            model.save(str(stem.with_suffix(".keras")))
        record(stem, model, x, y)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
