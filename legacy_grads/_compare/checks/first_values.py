"""Compares how two sides initialise their weights, before the new side's values are overwritten."""

from __future__ import annotations

import math
import zlib
from typing import Collection, Sequence

import numpy as np
from numpy import ndarray

from ... import _changes as changes
from ..records.steps import INITIALIZER, START, Mismatch, Weight

# Two samples of one distribution stay within this many standard errors.
_CHANCE = 6
_FEWEST_ENTRIES, _MOST_ENTRIES = 16, 2**22


class FirstValues:
    def __init__(self) -> None:
        self._found: dict[str, Mismatch] = {}
        self._trained: set[str] = set()
        self._first_by_new: dict[int, tuple[str, int]] = {}  # by a checksum: its key, and the other side's checksum
        self._first_by_old: dict[int, tuple[str, int]] = {}

    @property
    def mismatches(self) -> list[Mismatch]:
        return list(self._found.values())

    def compare(
        self, weight: Weight, partners: Sequence[Weight], old: ndarray, new: ndarray, step: int, rtol: float
    ) -> None:
        """`new` holds the values of the new side's `partners`, in the layout of the old side's `weight`."""
        key, is_drawn = weight.key, any(each.is_drawn for each in (weight, *partners))
        if np.array_equal(old, new):
            return
        detail = _other_distribution(old, new) if is_drawn else _other_values(old, new, rtol)
        reuse = self._other_reuse(key, old, new) if is_drawn else ""
        if detail or reuse:
            cause = INITIALIZER if detail else changes.INITIALIZER_REUSE.id
            self._found.setdefault(key, Mismatch(START, cause, key, detail or reuse, step))

    def after_step(self, loaded: Collection[str], trained: Collection[str]) -> None:
        """First values that the old program replaces before it trains them do not matter."""
        for key in set(loaded) - self._trained:
            self._found.pop(key, None)
        self._trained.update(trained)

    def _other_reuse(self, key: str, old: ndarray, new: ndarray) -> str:
        if old.size < 2 or old.min() == old.max() or new.min() == new.max():
            return ""
        old_sum, new_sum = (zlib.crc32(np.ascontiguousarray(side).data) for side in (old, new))
        twin, its_old_sum = self._first_by_new.setdefault(new_sum, (key, old_sum))
        old_twin, its_new_sum = self._first_by_old.setdefault(old_sum, (key, new_sum))
        if its_old_sum != old_sum:
            return f"it starts equal to {twin!r} on the new side alone. Give each layer an initializer of its own"
        if its_new_sum != new_sum:
            return f"it starts equal to {old_twin!r} on the old side alone. Give both the same seed"
        return ""


def _other_values(old: ndarray, new: ndarray, rtol: float) -> str:
    is_close = np.isclose(old, new, rtol=0, atol=rtol * np.abs(old[np.isfinite(old)]).max(initial=0), equal_nan=True)
    if is_close.all():
        return ""
    at = int(is_close.argmin())
    return f"{(~is_close).sum()} of {old.size} values differ, first {old.flat[at]:.6g} against {new.flat[at]:.6g}"


def _other_distribution(old: ndarray, new: ndarray) -> str:
    old, new = (np.ravel(side)[:: side.size // _MOST_ENTRIES + 1].astype(np.float64) for side in (old, new))
    means = old.mean(), new.mean()
    spreads = [0.0 if side.min() == side.max() else side.std() for side in (old, new)]
    if max(spreads) == 0:
        has_changed = old.size > 1 and not math.isclose(*means, rel_tol=1e-3)
    else:
        error = max(spreads) / math.sqrt(old.size)
        has_changed = min(spreads) == 0 or (
            old.size >= _FEWEST_ENTRIES
            and max(abs(means[0] - means[1]) / math.sqrt(2), abs(spreads[0] - spreads[1])) > _CHANCE * error
        )
    figures = " against ".join(f"{mean:.2g} ± {spread:.2g}" for mean, spread in zip(means, spreads))
    return f"its first values are {figures}" if has_changed else ""
