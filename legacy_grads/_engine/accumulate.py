"""Joins the outcomes of chunks into the result that one batch of all their rows would give."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import ndarray

from ..errors import DataError
from .backends.interface import ChunkResult, Layout, Term


class Denominator:
    """What a mean is taken over, in all chunks together."""

    def __init__(self) -> None:
        self.items = 0.0
        self._shared: Any = 0.0

    def add(self, counts: ndarray, shares: ndarray) -> ndarray:
        """`shares` has a column for each chunk. Returns what turns each chunk's mean back into a sum."""
        self.items += float(counts.sum())
        self._shared = self._shared + shares @ counts
        return counts * shares.prod(0)

    @property
    def divisor(self) -> float:
        return self.items * float(np.prod(self._shared / self.items))


class _Sum:
    """One term over all chunks. A chunk's mean is turned back into a sum, and divided once at the end."""

    def __init__(self) -> None:
        self.value = 0.0
        self.whole: dict[str, ndarray] = {}
        self.rows: dict[str, list[tuple[float, ndarray]]] = {}
        self._count = Denominator()
        self._value_of_nothing = 0.0

    def add(self, term: Term, gradients: dict[str, ndarray], per_row: frozenset[str]) -> None:
        weight = 1.0
        if term.count is not None:
            shares = np.array(term.shares, np.float64).reshape(-1, 1)
            weight = float(self._count.add(np.array([term.count], np.float64), shares)[0])
        if weight:
            self.value += weight * float(term.value)
        else:  # every step masked, or every weight zero: Keras has divided by zero
            self._value_of_nothing = float(term.value)
        for key, gradient in gradients.items():
            if key in per_row:
                self.rows.setdefault(key, []).append((weight, gradient if weight else np.zeros_like(gradient)))
            else:
                if key not in self.whole:
                    self.whole[key] = np.zeros(gradient.shape, np.float64)
                if weight:
                    self.whole[key] += np.multiply(gradient, weight, dtype=np.float64)

    @property
    def factor(self) -> float:
        if not self._count.items:
            return 1.0
        return 1 / self._count.divisor if self._count.divisor else self._value_of_nothing


class Accumulator:
    def __init__(self) -> None:
        self.chunks = 0
        self._first: tuple[ChunkResult, Layout] | None = None
        self._sums: list[_Sum] = []
        self._zeros: dict[str, list[ndarray]] = {}
        self._values: dict[str, list[ndarray]] = {}

    def add(self, outcome: ChunkResult, layout: Layout) -> None:
        self.chunks += 1
        self._keep_values(outcome.values, layout)
        if self._first is None:
            self._first = outcome, layout
            return
        require_alike(self._first, outcome, layout)
        if not self._sums:
            self._sums = [_Sum() for _ in outcome.terms]
            self._fold(*self._first)
        self._fold(outcome, layout)

    def _keep_values(self, values: dict[str, Any], layout: Layout) -> None:
        for key, value in values.items():
            if key in layout.per_row or key not in self._values:
                self._values.setdefault(key, []).append(plain_value(value))

    def source_values(self) -> dict[str, ndarray]:
        return {key: parts[0] if len(parts) == 1 else _stacked(key, parts) for key, parts in self._values.items()}

    def _fold(self, outcome: ChunkResult, layout: Layout) -> None:
        for total, term, gradients in zip(self._sums, outcome.terms, outcome.gradients):
            total.add(term, gradients, layout.per_row)
        for key in layout.per_row.intersection(outcome.zeros):
            self._zeros.setdefault(key, []).append(outcome.zeros[key])

    def result(self) -> tuple[float, dict[str, ndarray], Layout]:
        assert self._first is not None
        first, layout = self._first
        arrays = {}
        for key in layout.keys:
            found = [gradients[key] for gradients in first.gradients if key in gradients]
            if not found:
                array = _stacked(key, self._zeros[key]) if key in self._zeros else first.zeros[key]
            elif not self._sums:
                array = sum(found[1:], found[0])
            elif key in layout.per_row:
                joined = (
                    _stacked(key, [w * s.factor * rows for w, rows in s.rows[key]]) for s in self._sums if key in s.rows
                )
                array = sum(joined, np.zeros((), found[0].dtype)).astype(found[0].dtype, copy=False)
            else:
                array = np.asarray(sum(s.factor * s.whole[key] for s in self._sums if key in s.whole), found[0].dtype)
            arrays[key] = np.asarray(array)
        if self._sums:
            return sum(total.factor * total.value for total in self._sums), arrays, layout
        return sum(float(term.value) for term in first.terms), arrays, layout


def plain_value(value: object) -> ndarray:
    """The value in a dtype that a file can hold. Half precision is widened, as its gradient is."""
    array = np.asarray(value)
    if array.dtype.hasobject:
        return array.astype(bytes)
    return array.astype(np.float32) if array.dtype.name in ("float16", "bfloat16") else array


def require_alike(first: tuple[ChunkResult, Layout], outcome: ChunkResult, layout: Layout) -> None:
    if layout != first[1] or len(outcome.terms) != len(first[0].terms):
        raise DataError("The batches differ in what they hold. Give every batch the same inputs, labels and weights.")


def require_one_shape(key: str, parts: list[ndarray]) -> None:
    if len({part.shape[1:] for part in parts}) > 1 or not parts[0].ndim:
        raise DataError(
            f"The gradient of {key!r} has another shape in each batch, so the rows cannot be joined. "
            "Pad the batches to one length, or make one call for each."
        )


def _stacked(key: str, parts: list[ndarray]) -> ndarray:
    require_one_shape(key, parts)
    return np.concatenate(parts)


def unscaled(outcome: ChunkResult, scale: float = 1.0) -> ChunkResult:
    """Takes the loss scale out. Half precision is widened first, since small values do not fit in it."""

    def widened(array: ndarray) -> ndarray:
        array = np.asarray(array)
        return array.astype(np.float32) if array.dtype.itemsize < 4 else array

    def restored(array: ndarray) -> ndarray:
        return widened(array) if scale == 1 else widened(array) / np.float32(scale)

    return outcome._replace(
        gradients=[{key: restored(array) for key, array in gradient.items()} for gradient in outcome.gradients],
        zeros={key: widened(array) for key, array in outcome.zeros.items()},
    )
