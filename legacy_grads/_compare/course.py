"""How far the old side is followed: for as many steps as were asked, or else to its end, within limits."""

from __future__ import annotations

import math
from typing import Iterator

import numpy as np
from numpy import ndarray

from ..errors import ModelError
from .options import Progress
from .records.sparse_rows import SparseRows
from .records.steps import EXACT_STEPS, MOST_STEPS, Step, Tensor, Thinned
from .sides import OldRun


class Course:
    def __init__(self, steps: int | None, progress: Progress) -> None:
        self.has_ended = False  # the program, by itself
        self.stop = ""  # why it could go no further, if no limit was the reason
        self.awaits_update = False  # while the steps have only taken gradients
        self.is_whole = steps is None
        self._steps = steps
        self._progress = progress
        self._trainable: set[str] = set()
        self._has_moved = False

    def along(self, old: OldRun) -> Iterator[Step]:
        """The last may be no step, but what the program did after them."""
        taken = 0
        while taken < (self._steps or MOST_STEPS) or self._goes_on(old):
            self._progress(f"Step {taken + 1}" + (f" of {self._steps}" if self._steps else ""))
            is_late = self.is_whole and taken >= EXACT_STEPS
            try:
                step = old.next_step()
            except ModelError as error:
                if not is_late:
                    raise
                self.stop = f"the old side fails ({str(error).splitlines()[-1]})"
                return
            if step is None:
                self.has_ended = old.has_ended
                return
            if is_late and not is_finite(step):
                self.stop = "the old side's numbers are no longer finite"
                return
            self._trainable.update(weight.key for weight in step.weights if weight.is_trainable)
            self._has_moved |= not self._trainable.isdisjoint(step.after)
            self.awaits_update |= not self._trainable.isdisjoint(step.gradients)
            self.awaits_update &= not self._has_moved
            self.has_ended = step.is_ending
            taken += 1
            yield step
            if step.is_ending:
                return

    def _goes_on(self, old: OldRun) -> bool:
        """As where gradients are accumulated over very many steps. The old side stops when its time is up."""
        return self.is_whole and self.awaits_update and bool(old.remarks().idle)


def is_finite(step: Step) -> bool:
    arrays = [_numbers_in(value) for value in step.after.values()]
    return all(map(math.isfinite, step.losses)) and all(np.isfinite(each).all() for each in arrays)


def _numbers_in(tensor: Tensor) -> ndarray:
    if isinstance(tensor, Thinned):
        return tensor.sample
    return tensor.values if isinstance(tensor, SparseRows) else tensor
