"""Prepares the data of a validation pass: the same batches on every version, and only a few of a long one."""

from __future__ import annotations

import itertools
from typing import Any, Callable, Iterator, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ..._compare.records.evaluations import sums_of_squares
from ..._keras.families import default_family, family_of
from ..._tensorflow.core import tf
from ..._values import nest
from ..._values.framework_types import Data, Model
from .. import callers, streams
from .feeding import Feeding, is_generator, is_sequence

_MOST_BATCHES, _CUT_BATCHES = 64, 8
_USUAL_BATCH_SIZE = 32


class HeldOut(NamedTuple):
    data: Data
    steps: int | None
    cut: str = ""  # as in `Evaluation`
    inputs: Sequence[float] = ()  # as in `Evaluation`: of all the rows, also where only some are evaluated


def prepared(
    model: Model, data: Data, batch_size: int | None, steps: int | None, feeding: Feeding, may_cut: bool
) -> HeldOut:
    """`data` is a tuple of arrays, or what gives batches."""
    if is_sequence(data):
        count = min(len(data), steps or len(data))
        if count > _MOST_BATCHES and not may_cut:
            return HeldOut(in_order(model, data, count), steps and count)
        return _of_batches(model, map(in_order(model, data, count).__getitem__, range(count)), count, may_cut)
    if is_generator(data) and steps:
        source = feeding.source_of(data)
        found = _of_batches(model, source.reader(), steps, may_cut)
        source.use_up(min(len(found.data), _MOST_BATCHES))
        return found
    if "DatasetV2" in callers.bases_of(data):
        return _of_dataset(data, steps, may_cut)
    leaves = nest.leaves(data) if isinstance(data, (tuple, list)) else []
    size = batch_size or _USUAL_BATCH_SIZE
    are_arrays = bool(leaves) and all(isinstance(each, ndarray) and each.ndim for each in leaves)
    if not are_arrays:
        return HeldOut(feeding.source_of(data).reader() if is_generator(data) else data, steps)
    inputs = sums_of_squares(nest.leaves(data[0]))
    if not may_cut or steps is not None or len(leaves[0]) <= _MOST_BATCHES * size:
        return HeldOut(data, steps, "", inputs)
    first = nest.map_leaves(lambda each: each[: _CUT_BATCHES * size], data)
    return HeldOut(first, None, f"{_CUT_BATCHES} of {-(-len(leaves[0]) // size)} batches of {size}", inputs)


def split(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a `fit` with a long `validation_split`, with `validation_data` in its place."""
    share, parts = arguments.get("validation_split"), [arguments.get(name) for name in ("x", "y", "sample_weight")]
    leaves = nest.leaves(parts)
    if (
        not (share and leaves)
        or arguments.get("validation_data") is not None
        or not all(isinstance(each, ndarray) for each in leaves)
    ):
        return arguments
    first = int(len(leaves[0]) * (1 - share))
    if len(leaves[0]) - first <= _MOST_BATCHES * (arguments.get("batch_size") or _USUAL_BATCH_SIZE):
        return arguments
    x, y, weights = nest.map_leaves(lambda each: each[:first], parts)
    held_out = tuple(nest.map_leaves(lambda each: each[first:], parts[: 2 if weights is None else 3]))
    return {**arguments, "x": x, "y": y, "sample_weight": weights, "validation_split": 0.0, "validation_data": held_out}


def _of_batches(model: Model, batches: Iterator[Data], count: int, may_cut: bool) -> HeldOut:
    """Each pass gets the first ones again, where one version would go on and another begin anew."""
    is_long = count > _MOST_BATCHES
    kept = list(itertools.islice(batches, _CUT_BATCHES if is_long and may_cut else min(count, _MOST_BATCHES)))
    cut = f"{len(kept)} of {count} batches of {np.shape(nest.leaves(kept[0])[0])[0]}" if is_long and kept else ""
    count = count if len(kept) == _MOST_BATCHES else len(kept)
    return HeldOut(_sequence_of(model, lambda index: kept[index % len(kept)], count), count, cut)


def _of_dataset(dataset: Data, steps: int | None, may_cut: bool) -> HeldOut:
    count = steps or (int(tf.data.experimental.cardinality(dataset)) if tf.executing_eagerly() else 0)
    cut = ""
    if may_cut and count > _MOST_BATCHES:
        sizes = [each._batch_size for each in _chain(dataset) if hasattr(each, "_batch_size")]
        size = tf.get_static_value(sizes[0]) if sizes else "some"
        count, cut = _CUT_BATCHES, f"{_CUT_BATCHES} of {count} batches of {size}"
    if steps:
        return HeldOut(dataset.take(count).repeat(), count, cut)
    return HeldOut(dataset.take(count) if cut else dataset, None, cut)


def _chain(dataset: Data) -> list[Data]:
    inner = vars(dataset).get("_dataset", vars(dataset).get("_input_dataset"))
    return [dataset] if inner is None else [dataset, *_chain(inner)]


def in_order(model: Model, sequence: Data, count: int) -> Data:
    """The first batches of a `Sequence`, each from random numbers of its own."""

    def batch_at(index: int) -> Data:
        with streams.drawing_from(streams.Stream(3, 0, index)):
            return sequence[index]

    return _sequence_of(model, batch_at, count)


def _sequence_of(model: Model, batch_at: Callable[[int], Data], count: int) -> Data:
    family: Any = family_of(model) or default_family()

    class Batches(family.api.utils.Sequence):  # type: ignore[misc]
        def __len__(self) -> int:
            return count

        def __getitem__(self, index: int) -> Data:
            return batch_at(index)

    return Batches()
