"""Opens one file of tests/data/saved_v1.zip in one way, and compares its numbers with those recorded beside it."""

import pickle
from pathlib import Path

import keras
import numpy as np


def opened(path, way):
    if way == "lg.load":
        import legacy_grads as lg

        return lg.load(path)
    if way == "pickle":
        model, history, hinge, initializer, stopping = pickle.loads(path.read_bytes())
        assert isinstance(model, keras.Model)
        other = keras.Sequential([keras.layers.Dense(1, kernel_initializer=initializer, input_shape=(2,))])
        other.compile("sgd", hinge)
        stopping.monitor = "loss"
        other.fit(np.zeros((2, 2)), np.ones(2), callbacks=[history, stopping], verbose=0)
        assert history.history["loss"][-1] == 1
        assert hinge is keras.losses.hinge
        assert type(initializer) is keras.initializers.VarianceScaling
        assert type(stopping) is keras.callbacks.EarlyStopping
        return model
    if way == "pinned":
        from legacy_grads.pinned import RMSprop  # noqa: F401
    if way == "backend":
        import legacy_grads.backend  # noqa: F401
    return keras.models.load_model(str(path))


def loss_of(model, x, y):
    return np.ravel(model.evaluate(x, y, verbose=0))[0]


def check(name, way):
    path = Path(name)
    model, recorded = opened(path, way), np.load(path.with_suffix(".npz"))
    count = {group: sum(key.startswith(f"{group}_") for key in recorded) for group in "xy"}
    x, y = ([recorded[f"{group}_{i}"] for i in range(count[group])] for group in "xy")
    found = {"predictions": np.concatenate(model.predict_on_batch(x)), "loss": loss_of(model, x, y)}
    # Keras 3 does not read an optimizer's state back from an .h5 file.
    if "loss_after_a_step" in recorded and (path.suffix != ".h5" or path.name.startswith("run")):
        model.train_on_batch(x, y)
        found["loss_after_a_step"] = loss_of(model, x, y)
    for key, value in found.items():
        np.testing.assert_allclose(value, recorded[key], rtol=1e-5, atol=1e-6, err_msg=key)
