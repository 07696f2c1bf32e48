"""Prepares the data of a validation pass: the same batches on every version, and only a few of a long one."""

from __future__ import annotations

import itertools
from typing import Any, Mapping, NamedTuple

import numpy as np
from numpy import ndarray

from ..._compare.records.evaluations import sum_of_squares
from ..._keras.families import default_family, family_of
from ..._tensorflow.core import tf
from ..._values import nest
from ..._values.framework_types import Data, Model
from .. import callers
from .feeding import Feeding, is_generator, is_sequence, ordered

_MOST_BATCHES, _CUT_BATCHES = 64, 8
USUAL_BATCH_SIZE = 32


class HeldOut(NamedTuple):
    data: Data
    steps: int | None
    cut: str = ""  # as in `Evaluation`
    totals: Mapping[str, ndarray] = {}  # of all the arrays, where only some rows are evaluated


def prepared(
    model: Model, data: Data, batch_size: int | None, steps: int | None, feeding: Feeding, may_cut: bool
) -> HeldOut:
    """`data` is a tuple of arrays, or what gives batches."""
    if is_sequence(data):
        is_cut = may_cut and min(len(data), steps or len(data)) > _MOST_BATCHES
        sequence = ordered(data, False, _CUT_BATCHES if is_cut else None)
        return HeldOut(sequence, steps and _CUT_BATCHES, _cut_of(sequence[0])) if is_cut else HeldOut(sequence, steps)
    if is_generator(data) and steps:
        is_cut = may_cut and steps > _MOST_BATCHES
        # Versions differ in how many batches they read ahead and drop. So each pass gets the first ones again.
        batches = list(
            itertools.islice(feeding.own_stream(data), _CUT_BATCHES if is_cut else min(steps, _MOST_BATCHES))
        )
        count = len(batches) if is_cut or len(batches) < min(steps, _MOST_BATCHES) else steps
        return HeldOut(
            _sequence_of(model, batches, count),
            count,
            _cut_of(batches[0]) if count != steps or steps > _MOST_BATCHES else "",
        )
    if "DatasetV2" in callers.bases_of(data):
        return _of_dataset(data, steps) if may_cut else HeldOut(data, steps)
    leaves = nest.leaves(data) if isinstance(data, (tuple, list)) else []
    size = batch_size or USUAL_BATCH_SIZE
    are_arrays = bool(leaves) and all(isinstance(each, ndarray) and each.ndim for each in leaves)
    if not (may_cut and are_arrays and steps is None and len(leaves[0]) > _MOST_BATCHES * size):
        return HeldOut(feeding.own_stream(data), steps)
    numbers = [each for each in nest.leaves(data[0]) if each.dtype.kind in "fiub"]
    totals = {"rows": np.array(len(leaves[0])), "squares of the inputs": np.array(sum(map(sum_of_squares, numbers)))}
    first = nest.map_leaves(lambda each: each[: _CUT_BATCHES * size], data)
    return HeldOut(first, None, f"{_CUT_BATCHES} batches of {size}", totals)


def split(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a `fit` with a long `validation_split`, with `validation_data` in its place."""
    share, parts = arguments.get("validation_split"), [arguments.get(name) for name in ("x", "y", "sample_weight")]
    leaves = nest.leaves(parts)
    if (
        not share
        or arguments.get("validation_data") is not None
        or not all(isinstance(each, ndarray) for each in leaves)
    ):
        return arguments
    first = int(len(leaves[0]) * (1 - share))
    if len(leaves[0]) - first <= _MOST_BATCHES * (arguments.get("batch_size") or USUAL_BATCH_SIZE):
        return arguments
    x, y, weights = nest.map_leaves(lambda each: each[:first], parts)
    held_out = tuple(nest.map_leaves(lambda each: each[first:], parts[: 2 if weights is None else 3]))
    return {**arguments, "x": x, "y": y, "sample_weight": weights, "validation_split": 0.0, "validation_data": held_out}


def _of_dataset(dataset: Data, steps: int | None) -> HeldOut:
    count = steps or (int(tf.data.experimental.cardinality(dataset)) if tf.executing_eagerly() else 0)
    if count <= _MOST_BATCHES:
        return HeldOut(dataset, steps)
    sizes = [each._batch_size for each in _chain(dataset) if hasattr(each, "_batch_size")]
    size = tf.get_static_value(sizes[0]) if sizes else "some"
    return HeldOut(
        dataset if steps else dataset.take(_CUT_BATCHES), steps and _CUT_BATCHES, f"{_CUT_BATCHES} batches of {size}"
    )


def _chain(dataset: Data) -> list[Data]:
    inner = vars(dataset).get("_dataset", vars(dataset).get("_input_dataset"))
    return [dataset] if inner is None else [dataset, *_chain(inner)]


def _cut_of(batch: Data) -> str:
    return f"{_CUT_BATCHES} batches of {np.shape(nest.leaves(batch)[0])[0]}"


def _sequence_of(model: Model, batches: list[Data], count: int) -> Data:
    family: Any = family_of(model) or default_family()

    class Repeated(family.api.utils.Sequence):  # type: ignore[misc]
        def __len__(self) -> int:
            return count

        def __getitem__(self, index: int) -> Data:
            return batches[index % len(batches)]

    return Repeated()
