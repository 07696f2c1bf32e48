"""Sparse data in its several forms."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..errors import DataError
from .framework_types import DType


class Entries(NamedTuple):
    """What a `tf.SparseTensor` is fed."""

    indices: ndarray
    values: ndarray
    dense_shape: ndarray

    def dense(self, values: ndarray, elsewhere: Any = 0) -> ndarray:
        """`values` at these places."""
        array = np.full(self.dense_shape, elsewhere, values.dtype)
        if len(np.unique(np.ravel_multi_index(tuple(self.indices.T), array.shape))) < len(values):
            raise DataError("The sparse data holds two values for one place. Add them up first.")
        array[tuple(self.indices.T)] = values
        return array

    def marked(self) -> ndarray:
        """As a dense array in which a stored zero, such as the id 0, can be told from an absent entry."""
        if self.values.dtype.kind in "USO":
            return self.dense(self.values, b"" if self.values.dtype.kind == "O" else "")
        return self.dense(np.where(self.values == 0, stored_zero(self.values.dtype), self.values))

    def rows(self, start: int, stop: int) -> Entries:
        kept = (start <= self.indices[:, 0]) & (self.indices[:, 0] < stop)
        indices, shape = self.indices[kept], self.dense_shape.copy()
        indices[:, 0] -= start
        shape[0] = min(stop, shape[0]) - start
        return Entries(indices, self.values[kept], shape)


class SparseRows:
    """Sparse data that turns dense one chunk of rows at a time."""

    def __init__(self, entries: Entries, *, marks_zeros: bool = False) -> None:
        order = np.argsort(entries.indices[:, 0], kind="stable")
        self.entries = Entries(entries.indices[order], entries.values[order], entries.dense_shape)
        self.shape, self.dtype = tuple(map(int, entries.dense_shape)), entries.values.dtype
        self.ndim = len(self.shape)
        self._starts = np.searchsorted(self.entries.indices[:, 0], np.arange(self.shape[0] + 1))
        self._marks_zeros = marks_zeros

    def for_a_sparse_input(self, dtype: DType) -> SparseRows:
        return SparseRows(self.entries._replace(values=self.entries.values.astype(dtype)), marks_zeros=True)

    def __getitem__(self, key: Any) -> ndarray:
        if not isinstance(key, slice):
            return self.toarray()[key]
        start, stop, _ = key.indices(self.shape[0])
        kept = slice(self._starts[start], self._starts[stop])
        part = Entries(self.entries.indices[kept], self.entries.values[kept], self.entries.dense_shape).rows(
            start, stop
        )
        return part.marked() if self._marks_zeros else part.dense(part.values)

    def toarray(self) -> ndarray:
        return self[:]


def stored_zero(dtype: DType) -> ndarray:
    """What stands for it in a dense array."""
    return np.array(np.iinfo(dtype).min if np.dtype(dtype).kind == "i" else -0.0, dtype)


def is_sparse(value: object) -> bool:
    return hasattr(value, "dense_shape") or hasattr(value, "tocoo")


def entries_of(value: Any, what: str) -> Entries:
    """Of a SciPy matrix, a `SparseTensorValue` or its tuple, an eager `SparseTensor`, or a dense array."""
    if hasattr(value, "tocoo"):
        matrix = value.tocoo().tocsr().sorted_indices().tocoo()
        value = np.stack([matrix.row, matrix.col], 1), matrix.data, matrix.shape
    elif hasattr(value, "dense_shape"):
        value = value.indices, value.values, value.dense_shape
    elif not isinstance(value, tuple):
        array = np.asarray(value)
        is_stored = array.astype(bool) if array.dtype.kind in "biuO" else array != np.zeros((), array.dtype)
        is_stored |= array.dtype.kind == "f" and np.signbit(array)
        value = np.argwhere(is_stored), array[is_stored], array.shape
    try:
        indices, values, shape = value
        values, shape = np.asarray(values), np.asarray(shape, np.int64)
        entries = Entries(np.asarray(indices, np.int64).reshape(len(values), len(shape)), values, shape)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise DataError(
            f"{what} is sparse, and its value does not fit ({error}). Pass a SciPy matrix, or (indices, values, shape)."
        ) from error
    if np.any((entries.indices < 0) | (entries.indices >= shape)):
        raise DataError(f"{what} has an entry outside its shape, {tuple(shape.tolist())}. Check its indices.")
    return entries
