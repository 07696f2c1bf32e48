"""Data that comes in batches: a `tf.data.Dataset`, a `Sequence` or a generator."""

from __future__ import annotations

import itertools
import warnings
from typing import Any, Iterator

from .._values.framework_types import Data
from ..errors import DataError, GradientWarning
from . import datasets

# A generator cannot be asked whether it ends. One that has not by now is taken to be endless.
MOST_BATCHES_WITHOUT_STEPS = 20_000


def is_stream(x: Data) -> bool:
    return datasets.is_dataset(x) or _is_sequence(x) or hasattr(x, "__next__")


def _is_sequence(x: Data) -> bool:
    return hasattr(x, "on_epoch_end") and hasattr(x, "__getitem__")


def batches(stream: Data, steps: int | None) -> Iterator[tuple[Any, Any, Any]]:
    """Each batch as (x, y, sample_weight)."""
    if steps is None and _is_endless(stream):
        raise DataError("The data is endless. Pass steps=, the number of batches to use.")
    items, taken = _items(stream), 0
    while steps is None or taken < steps:
        item = next(items, None)
        if item is None:
            break
        taken += 1
        if steps is None and taken > MOST_BATCHES_WITHOUT_STEPS and not _has_length(stream):
            raise DataError(
                f"The data has not ended after {MOST_BATCHES_WITHOUT_STEPS} batches, and may be endless. "
                "Pass steps=, the number of batches to use."
            )
        yield _unpacked(item)
    if taken == 0:
        raise DataError("The data has no rows: it gave no batch. If it is a generator, it may be used up.")
    if steps is not None and taken < steps:
        warnings.warn(f"The data ended after {taken} of {steps} steps.", GradientWarning, stacklevel=2)


def _items(stream: Data) -> Iterator[Any]:
    if datasets.is_dataset(stream):
        return datasets.iterate(stream)
    if _is_sequence(stream):
        return (stream[i] for i in (range(len(stream)) if _has_length(stream) else itertools.count()))
    return stream


def length(stream: Data, steps: int | None) -> int | None:
    """The number of batches, where that is known."""
    if steps is not None or not (datasets.is_dataset(stream) or _is_sequence(stream)) or not _has_length(stream):
        return steps
    return datasets.cardinality(stream) if datasets.is_dataset(stream) else len(stream)


def _has_length(stream: Data) -> bool:
    if datasets.is_dataset(stream):
        return datasets.cardinality(stream) >= 0
    try:
        return len(stream) >= 0
    except (TypeError, NotImplementedError):
        return False


def _is_endless(stream: Data) -> bool:
    if datasets.is_dataset(stream):
        return datasets.cardinality(stream) == datasets.INFINITE
    if _is_sequence(stream):
        return not _has_length(stream)
    return isinstance(stream, itertools.cycle) or (isinstance(stream, itertools.repeat) and _repeats_forever(stream))


def _repeats_forever(stream: Data) -> bool:
    try:
        stream.__length_hint__()
    except TypeError:
        return True
    return False


def _unpacked(item: object) -> tuple[Any, Any, Any]:
    if not isinstance(item, tuple) or hasattr(item, "dense_shape"):
        return item, None, None
    if not 1 <= len(item) <= 3:
        raise DataError(f"A batch is a tuple of {len(item)}. Yield x, (x, y) or (x, y, sample_weight).")
    x, y, weights, *_ = (*item, None, None)
    return x, y, weights
