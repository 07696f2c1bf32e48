"""Compares how two sides initialise their weights, before the new side's values are overwritten."""

from __future__ import annotations

import math
import zlib

import numpy as np
from numpy import ndarray

from ... import _changes as changes
from ..._values.names import listed

# Two samples of one distribution stay within this many standard errors.
_CHANCE = 6
_FEWEST_ENTRIES, _MOST_ENTRIES = 16, 2**22


class FirstValues:
    def __init__(self) -> None:
        self._changed: dict[str, str] = {}
        self._old_by_new: dict[int, tuple[str, int]] = {}
        self._alike: list[str] = []

    def compare(self, key: str, old: ndarray, new: ndarray) -> None:
        old, new = (np.ravel(side)[:: side.size // _MOST_ENTRIES + 1].astype(np.float64) for side in (old, new))
        means, spreads = (old.mean(), new.mean()), (old.std(), new.std())
        if max(spreads) == 0:
            has_changed = old.size > 1 and not math.isclose(*means, rel_tol=1e-6)
        else:
            error = max(spreads) / math.sqrt(old.size)
            has_changed = min(spreads) == 0 or (
                old.size >= _FEWEST_ENTRIES
                and max(abs(means[0] - means[1]) / math.sqrt(2), abs(spreads[0] - spreads[1])) > _CHANCE * error
            )
        if has_changed:
            self._changed[key] = " against ".join(f"{mean:.2g} ± {each:.2g}" for mean, each in zip(means, spreads))
        first, checksum = self._old_by_new.setdefault(zlib.crc32(new.tobytes()), (key, zlib.crc32(old.tobytes())))
        if spreads[1] > 0 and first != key and checksum != zlib.crc32(old.tobytes()):
            self._alike += [first, key]

    def notes(self) -> list[str]:
        notes = []
        if self._changed:
            key, figures = next(iter(self._changed.items()))
            notes.append(
                f"The initial values of {listed(list(self._changed))} have another mean or spread on the new side: for "
                f"{key!r}, {figures}. The new side was given the old side's, so the verdict does not cover this."
            )
        if self._alike:
            notes.append(
                f"{listed(list(dict.fromkeys(self._alike)))} start equal on the new side, and not on the old side. "
                f"{changes.INITIALIZER_REUSE.what} Give each layer an initializer of its own."
            )
        return notes
