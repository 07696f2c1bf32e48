"""Finds gaps that each pass as rounding, but keep one sign over entries and steps."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..records.steps import GRADIENT, LOSS, UPDATE, UPDATE_BIAS, Mismatch
from . import tolerance

_FEWEST_RATIOS, _FEWEST_ENTRIES = 10, 64
_MOST_OF_ONE_SIGN = 0.9  # of the tensors' ratios
_MOST_NET_SHARE = 0.4  # of the entries
# In roundings of a weight. To multiply by a rounded `1 - rate * decay` is off by up to a quarter of one.
_LEAST_PULL = 0.75
_STRETCH = 20  # steps. A bias may begin late, as where a schedule is lost
_WHAT = {UPDATE: "their updates are", GRADIENT: "their gradients are", LOSS: "their loss is"}


class _Ratio(NamedTuple):
    """Of a new tensor's size to the old one's, as logs."""

    step: int
    whole: float
    unexplained: float  # what noise cannot account for


class Bias:
    def __init__(self) -> None:
        self._ratios: dict[str, list[_Ratio]] = defaultdict(list)  # by phase
        self._entries = self._net_entries = 0
        self._pull = self._squares = 0.0

    def add_size(self, phase: str, step: int, old: ndarray, new: ndarray, ratio_of_gradients: float = 0.0) -> None:
        """For a tensor in half precision, whose tolerance is several per cent.

        Noise lengthens a tensor, but turns it as well. It lengthens an update no more than its gradient.
        """
        sizes, product = (float(np.linalg.norm(old)), float(np.linalg.norm(new))), float(old @ new)
        if product <= 0 or min(sizes) == 0:
            return
        whole = math.log(sizes[1] / sizes[0])
        beyond_turn = abs(whole) + math.log(product / sizes[0] / sizes[1])
        beyond_gradient = (whole - math.log(ratio_of_gradients)) * np.sign(whole) if ratio_of_gradients else 0.0
        unexplained = min(max(beyond_turn, beyond_gradient, 0.0), abs(whole))
        self._ratios[phase].append(_Ratio(step, whole, math.copysign(unexplained, whole)))

    def add_gaps(self, start: ndarray, gaps: ndarray) -> None:
        """For an update that only the weight's own rounding excuses. `gaps` are the new weights less the old."""
        self._entries += start.size
        self._net_entries += int((np.sign(gaps) * np.sign(start)).sum(dtype=np.float64))
        self._pull += float(gaps @ start) / float(np.finfo(start.dtype).eps)
        self._squares += float(start @ start)

    def mismatches(self, precision: str) -> list[Mismatch]:
        found = self._in_sizes(tolerance.RTOL[precision] / 5), (self._towards_zero(), 1)
        return [Mismatch(UPDATE, UPDATE_BIAS, "the weights", detail, step) for detail, step in found if detail]

    def _in_sizes(self, least: float) -> tuple[str, int]:
        """What was found, and the step from which it shows."""
        for phase, what in _WHAT.items():
            ratios = self._ratios[phase]
            stretches = defaultdict(list)
            for ratio in ratios:
                for offset in (0, _STRETCH // 2):
                    stretches[offset, (ratio.step + offset) // _STRETCH].append(ratio)
            for some in (ratios, *stretches.values()):
                if _is_steady(some, least):
                    factor = math.exp(np.median([ratio.whole for ratio in some]))
                    return f"{what} steadily {factor:.3g} times the old side's", some[0].step
        return "", 0

    def _towards_zero(self) -> str:
        is_steady = self._entries >= _FEWEST_ENTRIES and abs(self._net_entries) > _MOST_NET_SHARE * self._entries
        if not is_steady or abs(self._pull) <= _LEAST_PULL * self._squares:
            return ""
        return f"each step shrinks them more on the {'new' if self._pull < 0 else 'old'} side, as a weight decay does"


def _is_steady(ratios: list[_Ratio], least: float) -> bool:
    if len(ratios) < _FEWEST_RATIOS:
        return False
    logs = np.array([ratio.unexplained for ratio in ratios])
    middle = np.median(logs)
    return bool(abs(middle) > least and np.mean(np.sign(logs) == np.sign(middle)) >= _MOST_OF_ONE_SIGN)
