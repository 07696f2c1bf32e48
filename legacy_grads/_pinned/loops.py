"""`fit`, `evaluate` and `predict` as they were in TF 1, with its logs."""

from __future__ import annotations

import itertools
from typing import Any, Iterable, Iterator, Sequence

import numpy as np

from .._values import nest
from .._values.framework_types import Callback, Data, Model, Tensors
from ..errors import RequestError
from . import batches, keras3
from .batches import ArrayBatch, BatchStream
from .iterators import drawn_for
from .objective import RunningMeans
from .versions import STANDALONE, version_like

keras = keras3.load()
_USUAL_BATCH_SIZE = 32


class EpochBatches:
    """The batches of each epoch, from whatever `fit` or `evaluate` was given."""

    def __init__(
        self,
        model: Model,
        data: Sequence[Any] | ArrayBatch,
        batch_size: int | None,
        steps: int | None,
        class_weight: Data = None,
        shuffle: bool | str = False,
        workers: int = 1,
    ) -> None:
        self._model, self._class_weight, self._shuffle = model, class_weight, shuffle
        self.is_standalone = version_like(model.get_objective().like).is_standalone
        self.arrays: ArrayBatch | None = None
        self.batch_size: int | None = None
        self.steps: int | None = steps
        if not isinstance(data, ArrayBatch) and data[0] is None:
            data = [drawn_for(model.inputs or (), model.get_objective().targets)]
        if not isinstance(data, ArrayBatch) and batches.is_stream(data[0]):
            self._stream = BatchStream(data[0], steps, shuffle=bool(shuffle), workers=workers)
            self.steps = self._stream.steps
            return
        self.arrays = data if isinstance(data, ArrayBatch) else labelled(model, data, class_weight)
        if steps is None:
            self.batch_size = batch_size or usual_batch_size(model)

    @property
    def length(self) -> int | None:
        return -(-self.arrays.size // self.batch_size) if self.arrays and self.batch_size else self.steps

    def epoch(self) -> Iterator[ArrayBatch]:
        if self.arrays is None:
            return (labelled(self._model, _parts(each), self._class_weight) for each in self._stream.epoch())
        if self.batch_size is None:
            return itertools.repeat(self.arrays, self.steps or 0)
        return batches.sliced(self.arrays, self.batch_size, self._shuffle)


def _parts(batch: Any) -> Sequence[Any]:
    return batch if isinstance(batch, (list, tuple)) else [batch]


def labelled(model: Model, data: Sequence[Any], class_weight: Data = None) -> ArrayBatch:
    multiplies = not version_like(model.get_objective().like).is_standalone
    return batches.labelled(model, model.get_objective().outputs, data, class_weight, multiplies)


def usual_batch_size(model: Model) -> int:
    inputs = getattr(model, "inputs", None) if model.built else None
    return (inputs and inputs[0].shape[0]) or _USUAL_BATCH_SIZE


def step(model: Model, batch: ArrayBatch, *, trains: bool) -> tuple[Any, Any]:
    """The batch's value and share for each of the model's `metrics_names`."""
    (model.make_train_function if trains else model.make_test_function)()
    logs = (model.train_function if trains else model.test_function)(each for each in [batches.fed(model, batch)])
    return keras.ops.convert_to_numpy(logs["values"]), keras.ops.convert_to_numpy(logs["shares"])


class _EpochLogs:
    """The means of one epoch of training, or of one evaluation."""

    def __init__(self, model: Model) -> None:
        self._objective, self._own, self.count = model.get_objective(), RunningMeans(), 0
        self._objective.reset_metrics()

    def add(self, values: Tensors, shares: Any, *, is_one_step: bool = False) -> Any:
        """Returns the logs of the batch."""
        self.count += 1
        self._own.add(values, [1, *shares[1:]] if is_one_step else shares)
        return self._objective.reported(values, shares)

    @property
    def logs(self) -> list[tuple[str, Any]]:
        others = self._own if self._objective.like == STANDALONE else self._objective.running
        return list(zip(self._objective.names, [self._own.values[0], *others.values[1:]]))


class _Callbacks:
    """Keras 3's own list would turn the logs into floats, and might call a hook from another thread."""

    def __init__(self, model: Model, callbacks: Iterable[Any] | None) -> None:
        self.all = list(callbacks or ())
        for callback in self.all:
            callback.set_model(model)

    def call(self, hook: str, *args: Any) -> None:
        for callback in self.all:
            getattr(callback, hook)(*args)
            if hook == "on_epoch_end" and "learning_rate" in args[1] and _is_stock(callback):
                args[1]["lr"] = np.float32(args[1].pop("learning_rate"))


def _is_stock(callback: Callback) -> bool:
    return isinstance(callback, (keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau))


def _progress(feed: EpochBatches, names: Sequence[str], verbose: int | str) -> Any:
    return keras.utils.Progbar(feed.length, verbose=1 if verbose == "auto" else int(verbose), stateful_metrics=names)


def evaluate(model: Model, feed: EpochBatches, verbose: int | str, *, by_steps: bool = False) -> list[Any]:
    """The loss and the metrics. With `by_steps`, and over any stream, tf.keras took the batches' plain mean."""
    means, progress = _EpochLogs(model), _progress(feed, model.metrics_names, verbose)
    is_one_step = not feed.is_standalone and (by_steps or feed.arrays is None)
    for batch in feed.epoch():
        means.add(*step(model, batch, trains=False), is_one_step=is_one_step)
        progress.update(means.count, means.logs, finalize=False)
    if not means.count:
        raise RequestError("There is no batch to evaluate on: the data is empty, or the generator has run out.")
    progress.update(means.count, finalize=True)
    return [value for _, value in means.logs]


def fit(
    model: Model,
    feed: EpochBatches,
    held_out: EpochBatches | None,
    epochs: range,
    validated: Any,
    verbose: Any,
    given: Any,
) -> Any:
    """`validated` holds the numbers of the epochs after which to validate, from 1."""
    model.history = keras.callbacks.History()
    callbacks, names = _Callbacks(model, [*(given or ()), model.history]), model.metrics_names
    all_names = [*names, *(f"val_{name}" for name in names if held_out)]
    params = {"epochs": epochs.stop, "steps": feed.steps, "verbose": verbose, "metrics": all_names}
    params.update(batch_size=feed.batch_size, samples=feed.arrays and feed.arrays.size, do_validation=bool(held_out))
    for callback in callbacks.all:
        callback.set_params(params)
        if feed.is_standalone:
            callback.validation_data = _as_fed(held_out.arrays) if held_out and held_out.arrays else None
    model.stop_training = False
    callbacks.call("on_train_begin", {})
    for epoch in epochs:
        if verbose:
            print(f"Epoch {epoch + 1}/{epochs.stop}")
        callbacks.call("on_epoch_begin", epoch, {})
        progress = _progress(feed, all_names, verbose)
        means, last_size = _train_epoch(model, feed, callbacks, progress)
        logs = dict(means.logs)
        if held_out and epoch + 1 in validated and not model.stop_training:
            if feed.arrays is None and held_out.arrays:
                held_out.batch_size = last_size  # the stream's
            logs.update(zip(all_names[len(names) :], evaluate(model, held_out, 0, by_steps=feed.arrays is None)))
        progress.update(means.count, list(logs.items()), finalize=True)
        callbacks.call("on_epoch_end", epoch, logs)
        if model.stop_training:
            break
    callbacks.call("on_train_end", {})
    return model.history


def _as_fed(data: ArrayBatch) -> list[Any]:
    pairs = [(y, weights) for y, weights in zip(data.y, data.weights) if y is not None]
    return [*data.x, *(y for y, _ in pairs), *(np.ones(data.size, "float32") if w is None else w for _, w in pairs)]


def _train_epoch(model: Model, feed: EpochBatches, callbacks: _Callbacks, progress: Any) -> tuple[_EpochLogs, int]:
    """With the size of the last batch."""
    means, size = _EpochLogs(model), 0
    for number, batch in enumerate(feed.epoch()):
        size = batch.size
        logs: dict[str, Any] = {"batch": number, "size": size}
        callbacks.call("on_train_batch_begin", number, logs)
        logs.update(zip(model.metrics_names, means.add(*step(model, batch, trains=True))))
        callbacks.call("on_train_batch_end", number, logs)
        progress.update(means.count, means.logs, finalize=False)
        if model.stop_training:
            return means, size
    if means.count < (feed.length or 1):
        raise RequestError(f"The data ran out after {means.count} batches of an epoch. A generator must loop for ever.")
    return means, size


def predict(model: Model, x: Data, batch_size: int | None, steps: int | None, workers: int = 1) -> Any:
    if batches.is_stream(x):
        stream = BatchStream(x, steps, workers=workers).epoch()
        inputs = (batches.inputs_of(model, each[0] if isinstance(each, tuple) else each) for each in stream)
    else:
        data = ArrayBatch(batches.inputs_of(model, x), [], [])
        parts = batches.sliced(data, batch_size or usual_batch_size(model)) if steps is None else [data] * steps
        inputs = (part.x for part in parts)
    outputs = [keras.Model.predict_on_batch(model, batches.fed_inputs(model, each)) for each in inputs]
    if not outputs:
        return np.empty(0)
    return _unwrapped(nest.pack(outputs[0], map(np.concatenate, zip(*map(nest.flatten, outputs)))))


def _unwrapped(outputs: Tensors) -> Any:
    if not isinstance(outputs, (list, tuple)):
        return outputs
    return outputs[0] if len(outputs) == 1 else list(outputs)


def predict_generator(
    model: Model,
    generator: Data,
    steps: int | None = None,
    max_queue_size: int = 10,
    workers: int = 1,
    use_multiprocessing: bool = False,
    verbose: int = 0,
) -> Any:
    """`model.predict_generator`, for any model, compiled or not.

    Args:
        model: a model of Keras 3.
        generator: a generator of batches, or a `Sequence`.
        steps: the number of batches. A generator needs it.
        workers: the threads that read a `Sequence` ahead.
        max_queue_size, use_multiprocessing, verbose: accepted, with no effect.

    Returns:
        The predictions.

    Examples:
        >>> pinned.predict_generator(model, iter([x, 2 * x]), steps=2).tolist()
        [[3.0], [6.0]]
    """
    return predict(model, generator, None, steps, workers)
