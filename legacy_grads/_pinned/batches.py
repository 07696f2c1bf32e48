"""The batches that the Keras of TF 1 made of arrays, lists, generators and sequences."""

from __future__ import annotations

import collections
import itertools
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

import numpy as np

from .._keras import private
from .._keras.ops import ops
from .._tensorflow.core import tf
from .._values import nest
from .._values.framework_types import Data, DType, Model
from ..errors import RequestError
from . import keras3

keras = keras3.load()


class ArrayBatch(NamedTuple):
    """An array for each input, and an array or None for each output."""

    x: list[Any]
    y: list[Any]
    weights: list[Any]

    @property
    def size(self) -> int:
        return next((each.shape[0] for each in (*self.x, *self.y) if each is not None), 1)

    def rows(self, which: Any) -> ArrayBatch:
        return ArrayBatch(*([None if each is None else each[which] for each in part] for part in self))


def inputs_of(model: Model, x: Data) -> list[Any]:
    graph = private.network(model)
    if graph is not None:
        return arrays_for([private.producer(each).name for each in graph.inputs], x, "inputs")
    are_several = isinstance(x, (list, tuple)) and hasattr(x[0], "shape") and not isinstance(model, keras.Sequential)
    return arrays_for([""] * (len(x) if are_several else 1), x, "inputs")


def arrays_for(names: Sequence[str], given: object, what: str) -> list[Any]:
    """A vector becomes a column."""
    return [each[:, None] if len(each.shape) == 1 else each for each in map(_array, listed(names, given, what))]


def listed(names: Sequence[str], given: Any, what: str) -> list[Any]:
    if isinstance(given, Mapping):
        missing = [name for name in names if name not in given]
        if missing and what != "sample weights":
            raise RequestError(f"The {what} have no entry {missing[0]!r}. Give the layers the names that you use.")
        return [given.get(name) for name in names]
    is_list = isinstance(given, (list, tuple))
    if is_list and len(given) == len(names) and not any(map(np.isscalar, given)):
        return list(given)
    if len(names) != 1:
        raise RequestError(f"The model takes {len(names)} arrays of {what}, and got {len(given) if is_list else 1}.")
    return [given]


def _array(values: Data) -> Any:
    """One that lives in a file, or is sparse, stays so until a batch is cut from it."""
    if hasattr(values, "tocsr"):
        return values.tocsr()
    is_lazy = hasattr(values, "shape") and not ops.is_tensor(values) and not hasattr(values, "iloc")
    return values if is_lazy else np.asarray(values)


def labelled(
    model: Model, outputs: Sequence[Any], data: Sequence[Any], class_weight: Data, multiplies: bool
) -> ArrayBatch:
    """`data` is x, and maybe y and the sample weights. With `multiplies`, both kinds of weights count together."""
    x, y, sample_weight = (*data, None, None)[:3]
    names = [output.name for output in outputs if output.loss is not None]
    if names and y is None:
        raise RequestError("The model has a loss, but the data has no labels. Give y, or let each batch be (x, y).")
    ys = arrays_for(names, y, "labels") if names else []
    weights = [None] * len(ys) if sample_weight is None or not ys else listed(names, sample_weight, "sample weights")
    by_class = _class_weights(class_weight, names)
    weights = [_weights(*each, multiplies) for each in zip(ys, weights, by_class)]
    spread = ([None if output.loss is None else next(part) for output in outputs] for part in map(iter, (ys, weights)))
    batch = ArrayBatch(inputs_of(model, x), *spread)
    counts = {each.shape[0] for each in nest.leaves(tuple(batch))}
    if len(counts) > 1:
        raise RequestError(f"The inputs, labels and sample weights differ in their numbers of rows: {sorted(counts)}.")
    return batch


def _class_weights(given: Any, names: Sequence[str]) -> list[Any]:
    if isinstance(given, Mapping) and any(name in given for name in names):
        return [given.get(name) for name in names]
    is_one_each = isinstance(given, list) and len(given) == len(names)
    return given if is_one_each else [given] * len(names)


def _weights(y: Data, by_row: Data, by_class: Data, multiplies: bool) -> Any:
    by_row = None if by_row is None else np.asarray(by_row)
    # Any other form, such as the array that scikit-learn computes, was ignored.
    if not isinstance(by_class, Mapping) or (by_row is not None and not multiplies):
        return by_row
    if len(y.shape) > 2:
        raise RequestError("class_weight needs labels of two axes. Give sample_weight.")
    classes = np.argmax(y, 1) if y.shape[1] > 1 else np.ravel(y)
    missing = set(classes.tolist()) - set(by_class)
    if missing:
        raise RequestError(f"class_weight has no entry for the classes {sorted(missing)}.")
    return np.array([by_class[cls] for cls in classes]) * (1 if by_row is None else by_row)


def fed_inputs(model: Model, x: Sequence[Any]) -> Any:
    """The inputs in the types and the structure that the model takes."""
    graph = private.network(model)
    if graph is None:
        arrays = [_dense(each, keras.config.floatx() if each.dtype.kind == "f" else None) for each in x]
        return arrays[0] if len(arrays) == 1 else arrays
    types = [None if each.dtype == "string" else each.dtype for each in graph.inputs]
    return nest.pack(graph.input, map(_dense, x, types))


def fed(model: Model, batch: ArrayBatch) -> tuple[Any, ...]:
    def packed(part: list[Any]) -> Any:
        arrays = nest.map_leaves(lambda each: _dense(each, keras.config.floatx()), part)
        return None if not nest.leaves(arrays) else arrays[0] if len(arrays) == 1 else arrays

    return fed_inputs(model, batch.x), packed(batch.y), packed(batch.weights)


def _dense(values: Data, dtype: DType) -> Any:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype)


def sliced(data: ArrayBatch, batch_size: int, shuffle: bool | str = False) -> Iterator[ArrayBatch]:
    parts: list[Any] = [slice(start, start + batch_size) for start in range(0, data.size, batch_size)]
    if shuffle == "batch":  # for arrays in a file, which are read in whole runs of rows
        whole = data.size // batch_size
        parts[:whole] = [parts[at] for at in np.random.permutation(whole)]
    elif shuffle:
        order = np.arange(data.size)
        np.random.shuffle(order)
        parts = [order[part] for part in parts]
    return map(data.rows, parts)


def is_sequence(data: Data) -> bool:
    return all(hasattr(data, name) for name in ("__getitem__", "__len__", "on_epoch_end"))


def is_stream(data: Data) -> bool:
    return is_sequence(data) or _is_dataset(data) or hasattr(data, "__next__")


class BatchStream:
    """Cuts a stream into epochs. It takes no batch that is not used, and goes on where the last one stopped."""

    def __init__(self, source: Any, steps: int | None, *, shuffle: bool = False, workers: int = 1) -> None:
        self._source = source
        if is_sequence(source):
            steps, self._batches = len(source) if steps is None else steps, _cycled(source, shuffle, workers)
        elif steps is None and not _is_dataset(source):
            raise RequestError("A generator has no length. Give the number of steps.")
        else:
            self._batches = iter(source) if _is_dataset(source) else map(next, itertools.repeat(source))
        self.steps = None if steps is None else int(np.ceil(steps))

    def epoch(self) -> Iterator[Any]:
        return iter(self._source) if self.steps is None else itertools.islice(self._batches, self.steps)


def _cycled(sequence: Any, shuffle: bool, workers: int) -> Iterator[Any]:
    order = list(range(len(sequence)))
    while order:
        if shuffle:
            random.shuffle(order)
        batches = _read_ahead(sequence, order, workers) if workers > 1 else map(sequence.__getitem__, order)
        for count, batch in enumerate(batches, 1):
            if count == len(order):
                # The sequence may now reshuffle the very arrays that this batch is a view of.
                batch = nest.map_leaves(lambda each: each.copy() if isinstance(each, np.ndarray) else each, batch)
                sequence.on_epoch_end()
            yield batch


def _read_ahead(sequence: Any, order: Sequence[int], workers: int) -> Iterator[Any]:
    with ThreadPoolExecutor(workers) as threads:
        pending: collections.deque[Any] = collections.deque()
        for index in order:
            pending.append(threads.submit(sequence.__getitem__, index))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def _is_dataset(data: object) -> bool:
    return "tensorflow" in sys.modules and isinstance(data, tf.data.Dataset)
