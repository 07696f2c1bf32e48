"""The operations behind a loss, for code that has no layers to compare."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from ..._values.record import Record

_FREQUENCIES = (0.7, 1.9, 2.8)


@dataclass(frozen=True)
class Summary(Record):
    """A few numbers that stand for a tensor."""

    shape: tuple[int, ...]
    scale: float  # the root of its mean square
    in_order: list[float]  # these change when entries swap places
    in_any_order: list[float]

    @classmethod
    def of(cls, array: ndarray) -> Summary:
        entries = np.clip(np.asarray(array, np.float64).ravel(), -1e100, 1e100) if array.size else np.zeros(1)
        places, scale = np.arange(entries.size), float(np.sqrt(np.mean(entries**2)))
        waves = [entries @ np.cos(frequency * places) / np.sqrt(entries.size) for frequency in _FREQUENCIES]
        moments = [entries.mean(), np.abs(entries).mean(), entries.std(), entries.min(), entries.max()]
        return cls(array.shape, scale, list(map(float, waves)), list(map(float, moments)))

    def agrees_with(self, other: Summary, rtol: float) -> bool:
        """In another shape, the entries may have been transposed."""
        if np.prod(self.shape) != np.prod(other.shape):
            return False
        pairs = list(zip(self.in_any_order, other.in_any_order))
        if self.shape == other.shape:
            pairs += zip(self.in_order, other.in_order)
        return all(abs(one - two) <= rtol * max(self.scale, abs(one)) for one, two in pairs)


@dataclass(frozen=True)
class TracedOperation(Record):
    kind: str
    place: str  # the line of the user's code that made it, or else its name
    inputs: list[int]  # the places in the trace of those that it reads
    reads_weight: bool
    is_target: bool
    value: Summary
    gradient: Summary | None  # of the target, with respect to the value

    def __str__(self) -> str:
        return f"{self.kind} ({self.place})" if self.place else self.kind


@dataclass(frozen=True)
class OperationTrace(Record):
    """Of one call for gradients."""

    target: float
    operations: list[TracedOperation]  # in the order in which they were made
