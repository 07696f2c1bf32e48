"""Makes a large model's step small enough to store: a byte for each entry of an update, and an exact sample."""

from __future__ import annotations

import functools

import numpy as np
from numpy import ndarray

from ..records.sparse_rows import SparseRows
from ..records.steps import Tensor, Thinned

WHOLE_STEP = 2**20  # a step that moves more entries than this is thinned
SAMPLE = 2**14
_RUNS = 2**12
_LEVELS = 127


@functools.lru_cache(maxsize=None)
def places(size: int) -> ndarray:
    return np.unique(np.random.RandomState(0).randint(0, size, SAMPLE))


def sums(gradient: ndarray) -> ndarray:
    """They cover the entries that the sample leaves out."""
    starts = np.linspace(0, gradient.size, _RUNS, endpoint=False).astype(np.int64)
    return np.add.reduceat(gradient.ravel(), starts, dtype=np.float64).astype(gradient.dtype)


def of_gradient(gradient: ndarray) -> Thinned:
    return Thinned(gradient.ravel()[places(gradient.size)], sums=sums(gradient))


def of_update(before: ndarray, after: ndarray) -> Tensor:
    update = after - before
    unit = float(np.abs(update).max()) / _LEVELS
    if not 0 < unit < np.inf:
        return after
    return Thinned(after.ravel()[places(after.size)], levels=np.rint(update / unit).astype(np.int8), unit=unit)


def weight_after(before: ndarray, after: Tensor) -> ndarray:
    """What both sides go on from."""
    if isinstance(after, SparseRows):
        return after.dense(before)
    if not isinstance(after, Thinned):
        return after
    assert after.levels is not None
    return before + after.levels.astype(before.dtype) * before.dtype.type(after.unit)
