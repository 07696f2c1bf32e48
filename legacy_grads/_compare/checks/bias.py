"""Finds gaps in the updates that each pass as rounding, but keep one sign over entries and steps."""

from __future__ import annotations

import math

import numpy as np
from numpy import ndarray

from ..records.steps import UPDATE, UPDATE_BIAS, Mismatch
from . import tolerance

_FEWEST_UPDATES, _FEWEST_ENTRIES = 10, 64
_MOST_OF_ONE_SIGN = 0.9  # of the tensors' updates
_MOST_NET_SHARE = 0.4  # of the entries
# In roundings of a weight. To multiply by a rounded `1 - rate * decay` is off by up to a quarter of one.
_LEAST_PULL = 0.75


class Bias:
    def __init__(self) -> None:
        self._sizes: list[tuple[float, float]] = []  # the log of each update's ratio; and the same less its gradient's
        self._entries = self._net_entries = 0
        self._pull = self._squares = 0.0

    def add_size(self, old: ndarray, new: ndarray, ratio_of_gradients: float) -> None:
        """For an update in half precision, whose tolerance is several per cent."""
        sizes = float(np.linalg.norm(old)), float(np.linalg.norm(new))
        if old.size > 1 and min(*sizes, ratio_of_gradients) > 0:
            ratio = sizes[1] / sizes[0]
            self._sizes.append((math.log(ratio), math.log(ratio / ratio_of_gradients)))

    def add_gaps(self, start: ndarray, gaps: ndarray) -> None:
        """For an update that only the weight's own rounding excuses. `gaps` are the new weights less the old."""
        self._entries += start.size
        self._net_entries += int((np.sign(gaps) * np.sign(start)).sum(dtype=np.float64))
        self._pull += float(gaps @ start) / float(np.finfo(start.dtype).eps)
        self._squares += float(start @ start)

    def mismatches(self, precision: str) -> list[Mismatch]:
        details = self._in_sizes(tolerance.RTOL[precision] / 5), self._towards_zero()
        return [Mismatch(UPDATE, UPDATE_BIAS, "the weights", detail, 1) for detail in details if detail]

    def _in_sizes(self, least: float) -> str:
        """A gradient that is noisy is also longer, so the bias must show with and without the gradient's."""
        if len(self._sizes) < _FEWEST_UPDATES:
            return ""
        logs = np.array(self._sizes)
        middle = np.median(logs, 0)
        is_steady = ((np.sign(logs) == np.sign(middle[0])).mean(0) >= _MOST_OF_ONE_SIGN).all()
        is_biased = is_steady and np.abs(middle).min() > least
        return f"their updates are steadily {math.exp(middle[0]):.3g} times the old side's" if is_biased else ""

    def _towards_zero(self) -> str:
        is_steady = self._entries >= _FEWEST_ENTRIES and abs(self._net_entries) > _MOST_NET_SHARE * self._entries
        if not is_steady or abs(self._pull) <= _LEAST_PULL * self._squares:
            return ""
        return f"each step shrinks them more on the {'new' if self._pull < 0 else 'old'} side, as a weight decay does"
