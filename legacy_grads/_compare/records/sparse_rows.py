"""A large tensor of which only some rows matter, such as the gradient or the update of an embedding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from ..._values.record import Record

LARGE = 2**20  # a tensor with no more entries than this is kept whole


@dataclass(frozen=True)
class SparseRows(Record, tag="SparseRows"):
    """The other rows of a gradient are zero, and those of a weight are as they were."""

    rows: ndarray  # rising, and without repeats
    values: ndarray
    shape: tuple[int, ...]

    @classmethod
    def summed(cls, rows: ndarray, values: ndarray, shape: tuple[int, ...]) -> SparseRows:
        """From slices of a gradient, in which a row may come several times."""
        unique, positions = np.unique(rows, return_inverse=True)
        sums = np.zeros((len(unique), *shape[1:]), values.dtype)
        np.add.at(sums, positions.ravel(), values.reshape(-1, *shape[1:]))
        return cls(unique, sums, shape)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return self.values.dtype

    def any(self) -> bool:
        return bool(self.values.any())

    def at(self, rows: ndarray, others: ndarray | None = None) -> ndarray:
        """These rows, among which are all of its own. The rest are those of `others`, or else zero."""
        values = np.zeros((len(rows), *self.shape[1:]), self.dtype) if others is None else others[rows]
        values[np.searchsorted(rows, self.rows)] = self.values
        return values

    def dense(self, others: ndarray | None = None) -> ndarray:
        values = np.zeros(self.shape, self.dtype) if others is None else others.copy()
        values[self.rows] = self.values
        return values


def dense(gradient: ndarray | SparseRows) -> ndarray:
    return gradient.dense() if isinstance(gradient, SparseRows) else gradient


def added(one: ndarray | SparseRows, other: ndarray | SparseRows) -> ndarray | SparseRows:
    if isinstance(one, SparseRows) and isinstance(other, SparseRows):
        rows, values = np.concatenate([one.rows, other.rows]), np.concatenate([one.values, other.values])
        return SparseRows.summed(rows, values, one.shape)
    return dense(one) + dense(other)


def aligned(one: ndarray | SparseRows, other: ndarray | SparseRows) -> tuple[ndarray, ndarray, ndarray | slice]:
    """The entries of two gradients that may not be zero, and the flat places of those."""
    if isinstance(one, SparseRows) and isinstance(other, SparseRows):
        rows = np.union1d(one.rows, other.rows)
        return one.at(rows).ravel(), other.at(rows).ravel(), places_of(rows, one.shape)
    return dense(one).ravel(), dense(other).ravel(), slice(None)


def changed_rows(before: ndarray, after: ndarray) -> ndarray:
    return np.flatnonzero((before != after).reshape(len(before), -1).any(1))


def change(before: ndarray, after: ndarray) -> ndarray | SparseRows:
    """`after`, as only its rows that have changed if it is large and those are few."""
    if after.size <= LARGE:
        return after
    rows = changed_rows(before, after)
    return SparseRows(rows, after[rows], after.shape) if len(rows) < len(after) / 4 else after


def places_of(rows: ndarray, shape: tuple[int, ...]) -> ndarray:
    width = int(np.prod(shape[1:]))
    return (rows[:, None].astype(np.int64) * width + np.arange(width)).ravel()
