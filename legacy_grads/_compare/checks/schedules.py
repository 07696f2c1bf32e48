"""Compares rates that are functions of the step or the epoch, also where no step was compared."""

from __future__ import annotations

from typing import Iterator, Mapping

import numpy as np
from numpy import ndarray

from ..records.row import Row
from ..records.steps import RATE, UPDATE

# Counted from an optimizer's first step, to a million, each 2% beyond the last.
RATE_STEPS = np.unique(np.concatenate([[0], np.geomspace(1, 1e6, 700)]).astype(np.int64))
BY_STEP, BY_EPOCH, SETTABLE = "step", "epoch", "settable"  # how the name of a schedule begins
_RTOL = 1e-3


def other_rates(
    olds: Mapping[str, ndarray], news: Mapping[str, ndarray], first: int, last: float
) -> Iterator[tuple[int, Row]]:
    """Each with the step at which it shows. The steps up to `first` agree, and the program ends at `last`.

    A settable rate stays as it is unless the program changes it, which only running that far would show.
    """
    by_step = [[item for item in side.items() if not item[0].startswith(BY_EPOCH)] for side in (olds, news)]
    for (name, old), (other, new) in zip(*by_step):
        is_settable = name.startswith(SETTABLE) or other.startswith(SETTABLE)
        apart = RATE_STEPS[_are_apart(old, new) & (last > RATE_STEPS)]
        are_both_settable = name.startswith(SETTABLE) and other.startswith(SETTABLE)
        if len(apart) and apart[0] >= first and not are_both_settable and not (is_settable and np.isfinite(last)):
            at = RATE_STEPS.searchsorted(apart[0])
            detail = f"at step {apart[0] + 1} it will be {old[at]:.6g} against {new[at]:.6g}"
            if is_settable:
                detail += ", unless the program sets it"
            yield (
                int(apart[0]) + 1,
                Row(RATE, "unresolved" if is_settable else "differs", detail=detail, phase=UPDATE),
            )
    for name in (each for each in olds if each.startswith(BY_EPOCH) and each in news):
        old, new = (side[name][: min(len(olds[name]), len(news[name]))] for side in (olds, news))
        for at in np.flatnonzero(_are_apart(old, new))[:1]:
            detail = f"in a fit's epoch {at + 1} it is {old[at]:.6g} against {new[at]:.6g}"
            yield first + 1, Row(RATE, "differs", detail=detail, phase=UPDATE)


def _are_apart(old: ndarray, new: ndarray) -> ndarray:
    """A rate that has decayed to nearly nothing is rounded coarsely, and moves nothing."""
    allowed = _RTOL * np.maximum(np.abs(old), np.abs(new)) + 1e-6 * np.abs(old).max(initial=0)
    return np.asarray(np.abs(old - new) > allowed)
