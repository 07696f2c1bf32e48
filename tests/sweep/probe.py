"""What the sweep's programs import, for their data and their results. As a script it runs a list of them.

It runs on every stack, and `migrate` never sees it.
"""

import gc
import importlib
import json
import os
import random
import sys
import tempfile
import traceback
import warnings

import numpy as np

ROWS = 4
_CALLS, _ROWS_OF_NOISE = 16, 500
keras, results, _start = None, {}, []


def keep(name, value):
    if isinstance(value, dict):
        results[name] = sorted(map(str, value))
        for key in value:
            keep(f"{name}/{key}", value[key])
    elif isinstance(value, (list, tuple)):
        results[name] = [f"{len(value)} items"]
        for index, item in enumerate(value):
            keep(f"{name}/{index}", item)
    elif isinstance(value, (str, bytes)) or value is None:
        results[name] = [repr(value)]
    else:
        array = np.asarray(value)
        is_number = array.dtype.kind in "fiub"
        results[f"{name} shape"] = [str(array.shape)]
        results[name] = array.astype("float64" if is_number else "str").ravel().tolist()


def keep_with_type(name, value):
    keep(name, value)
    results[f"{name} type"] = [type(value).__name__, value.dtype.kind if isinstance(value, np.ndarray) else ""]


def keep_estimate(name, samples):
    """The mean of independent samples, with its standard error."""
    samples = np.asarray(samples, "float64").reshape(len(samples), -1)
    results[name] = {"mean": samples.mean(0).tolist(), "error": (samples.std(0, ddof=1) / len(samples) ** 0.5).tolist()}


def keep_files():
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(".") for name in names]
    results["files"] = sorted({"events" if path.startswith("./logs") else path for path in paths})
    for path in paths:
        if path.endswith(".csv"):
            with open(path) as table:
                results[path] = [table.readline(), f"{len(table.readlines())} rows"]


def data(*shape, rows=ROWS):
    return np.random.RandomState(len(shape)).normal(size=(rows, *shape)).astype("float32")


def padded(*shape, rows=ROWS):
    """With steps of zeros at the start, in the middle and at the end."""
    values = data(*shape, rows=rows)
    values[0, :2] = values[1, 2] = values[2, -2:] = 0
    return values


def uneven(*shape, rows=ROWS):
    """Its features give gradients that are large, and as small as an optimizer's epsilon."""
    return data(*shape, rows=rows) * np.float32([3, 0.3, 1e-3, 1e-6])


def words(*shape, rows=ROWS):
    """Each row lacks some words that the others have, and repeats some."""
    return (np.random.RandomState(0).randint(0, 2, (rows, *shape)) + np.arange(rows)[:, None] % 4).astype("int32")


def texts(*shape, rows=ROWS):
    return np.array(["a", "B c!", "b a a", "d", ""] * rows * 5, object)[: rows * int(np.prod(shape))].reshape(rows, -1)


def images(*shape, rows=ROWS):
    return np.random.RandomState(0).uniform(10, 200, (rows, *shape)).astype("float32")


def labels(kind, *shape):
    """`shape` is that of the output."""
    classes = np.random.RandomState(1).randint(0, max(shape[-1], 2), shape[:-1])
    if kind in ("sparse", "flat"):
        return classes if kind == "flat" else classes[..., None]
    if kind == "categorical":
        return np.eye(shape[-1], dtype="float32")[classes]
    return np.random.RandomState(1).randint(0, 2, shape).astype("float32")


def weights(rows):
    return np.float32([0.5, 0, 2, 1] * rows)[:rows]


def targets(output):
    return data(*np.shape(output)[1:], rows=len(output))


def joined(outputs):
    if not isinstance(outputs, (list, tuple)):
        return outputs
    return keras.layers.concatenate([keras.layers.Reshape((-1,))(output) for output in outputs])


def summed(losses):
    """Unlike a mean, this shows an axis more or fewer."""
    return sys.modules["tensorflow"].reduce_sum(losses)


def _weights_of(model):
    return [array for layer in model.layers for array in layer.get_weights()]


def start(model):
    """Keeps the first values that no draw made, and then gives the model the same weights on every stack."""
    rng = np.random.RandomState(0)

    def value_for(array):
        return rng.uniform(*(0.2, 0.8) if array.ndim == 1 else (-0.8, 0.8), array.shape) if array.ndim else array

    keep(
        "first values",
        [array if len(np.unique(array)) < 3 and array.size > 2 else array * 0 for array in _weights_of(model)],
    )
    for layer in model.layers:
        layer.set_weights([value_for(array) for array in layer.get_weights()])
    _start[:] = _weights_of(model)


def keep_updates(model):
    keep("updates", [after - before for after, before in zip(_weights_of(model), _start)])


def keep_distribution(name, array):
    parts = array.reshape(_CALLS, -1)
    keep_estimate(name, np.stack([(parts**power).mean(1) for power in (1, 2, 4)], 1))
    matrix = array.reshape(-1, array.shape[-1])
    products = matrix.T @ matrix
    results[f"{name} is orthogonal"] = [str(np.allclose(products, np.diag(np.diag(products)), atol=1e-4))]


def _in_training(model):
    if sys.modules["tensorflow"].executing_eagerly():
        return sys.modules["tensorflow"].function(lambda x: model(x, training=True))
    function = keras.backend.function([model.input, keras.backend.learning_phase()], [model.output])
    return lambda x: function([x, 1])[0]


def keep_noise(model, x, is_seeded):
    """The mean and the covariance of the output in training, which show what shares a draw; and whether calls do."""
    call, rows = _in_training(model), np.repeat(x[:1], _ROWS_OF_NOISE, 0)
    outputs = [np.asarray(call(rows), "float64").reshape(_ROWS_OF_NOISE, -1) for _ in range(_CALLS)]
    results["calls repeat"] = [str(all(np.array_equal(outputs[0], output) for output in outputs))]
    if is_seeded:
        keep("seeded noise", outputs[0][:2])
        return
    size = min(output.shape[1] for output in outputs)
    chosen = np.random.RandomState(0).permutation(size)[:20]
    keep_estimate("mean of the noise", [output[:, chosen].mean(0) for output in outputs])
    keep_estimate("covariance of the noise", [np.cov(output[:, chosen].T) for output in outputs])


def _outcome_of(text):
    results.clear()
    keras.backend.clear_session()
    if "legacy_grads._run.differences" in sys.modules:  # `run` gives each warning once in a process
        sys.modules["legacy_grads._run.differences"]._said.clear()
    random.seed(0)
    np.random.seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            exec(compile(text, "use.py", "exec"), {"__name__": "use"})
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "use.py"]
            message = f"{type(error).__name__}: {' '.join(str(error).split())}"
            return {
                "error": message[:200] + message[200:][-300:],
                "is_at_use": "# use" in text.split("\n")[lines[0] - 1],
            }
    return {
        "results": results,
        "warnings": [str(x.message) for x in caught if x.category.__name__ == "GradientWarning"],
    }


def main(root, jobs):
    global keras
    import tensorflow as tf

    keras = importlib.import_module("keras") if root == "keras" else tf.keras
    if tf.__version__.startswith("1."):
        tf.enable_resource_variables()  # or updates race with backpropagation
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
    with open(jobs) as file:
        programs = json.load(file)
    for path, text in programs.items():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            outcome = json.dumps(_outcome_of(text))
        with open(path, "w") as file:
            file.write(outcome)


if __name__ == "__main__":
    importlib.import_module("probe").main(*sys.argv[1:])
