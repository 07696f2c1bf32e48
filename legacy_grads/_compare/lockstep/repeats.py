"""Finds out whether the old side repeats itself, by running it again to where the sides differ."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np
from numpy import ndarray

from ...errors import Error
from ..records.row import Row
from ..records.sparse_rows import SparseRows
from ..records.steps import DATA, EVALUATION, GRADIENT, LOSS, MOVES, RETURNED, START, UPDATE, Step
from ..sides import Launcher

_MOST_STEPS = 5
_MOST_ENTRIES = 2**12
_SHARE_OF_THE_GAP = 0.1


class Repeats:
    """Keeps a sample of the old side's tensors that differ, for a few steps."""

    def __init__(self) -> None:
        self._kept: dict[int, list[tuple[Row, ndarray]]] = {}

    def keep(self, step: Step, rows: Sequence[Row]) -> None:
        if len(self._kept) < _MOST_STEPS and not all(row.ok for row in rows):
            self._kept[step.number] = [(row, _sample(step, row)) for row in rows if not row.ok]

    def first_lapse(self, launcher: Launcher) -> str:
        """A sentence on where a second run parts from the first; empty if it does not."""
        if not self._kept:
            return ""
        launcher.options.progress("Running the old side again, to see whether it repeats itself")
        try:
            with launcher.old_side() as (old, _):
                for taken in range(max(self._kept)):
                    step = old.next_step()
                    if step is None or (step.is_ending and step.number < max(self._kept)):
                        return f"A second run ended after {taken} steps."
                    for row, first in self._kept.get(step.number, ()):
                        if _are_apart(first, _sample(step, row), row):
                            return f"In a second run, {row.name} is another at step {step.number}."
                    if any(row.phase == DATA for row, _ in self._kept.get(step.number, ())):
                        break  # the batch that differs is the same again, whatever races after it
        except Error as error:
            launcher.notes.append(
                f"The old side could not be run a second time, to see whether it repeats itself. {error}"
            )
        return ""


def _sample(step: Step, row: Row) -> ndarray:
    evaluated = [
        np.ravel(value)
        for each in step.evaluations or ()
        for name, value in each.values.items()
        if each.key_of(name) == row.key
    ]
    returned = {f"output {at}": each for at, each in enumerate(step.returned or ())}
    groups = {
        DATA: step.data,
        START: step.before,
        LOSS: {LOSS: step.losses},
        GRADIENT: step.gradients,
        RETURNED: returned,
        MOVES: step.after,
        UPDATE: step.after,
        EVALUATION: {row.key: np.concatenate([[], *evaluated])},
    }
    found = groups[row.phase].get(row.key, ())  # type: ignore[attr-defined]
    entries = np.ravel(found.values if isinstance(found, SparseRows) else found)
    return entries[:: entries.size // _MOST_ENTRIES + 1].astype(np.float64)


def _are_apart(first: ndarray, second: ndarray, row: Row) -> bool:
    """By enough to matter for the difference that was found."""
    if first.shape != second.shape:
        return True
    gap = np.nan_to_num(np.abs(first - second)).max(initial=0)
    least = max(row.allowed * row.scale, _SHARE_OF_THE_GAP * row.gap)
    return bool(math.isfinite(row.error) and gap > least)
