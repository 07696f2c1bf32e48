"""Chooses the steps to take, once a program only repeats itself. The others are skipped on both sides.

It goes by counts and never by the clock, so that a second run takes the same steps.
"""

from __future__ import annotations

from collections import Counter
from typing import Hashable

from .._compare.records.steps import EXACT_STEPS, MOST_STEPS

_LARGE_STEP = 2**18  # numbers in its batch and its gradients
_MOST_EPOCHS = 2000  # the end of a longer `fit` is out of reach, so it is followed step by step
_FIRST_NOTICES = 12


class Pace:
    def __init__(self) -> None:
        self.steps = 0  # taken so far
        self._is_large = False
        self._planned = 0  # the step at which the loop that is running will end, if that is known
        self._is_endless = False
        self._seen: Counter[Hashable] = Counter()  # how often each call was made, or each reason was given
        self._due: Counter[Hashable] = Counter()  # the count at which it is heeded again
        self._is_noticed = False

    def plan(self, epochs: int, steps_per_epoch: int) -> None:
        """A loop begins; with zeros, it has ended or its length is not known."""
        self._planned = self.steps + epochs * steps_per_epoch if steps_per_epoch else 0
        self._is_endless = epochs > _MOST_EPOCHS

    def notice(self, reason: Hashable) -> None:
        """Something may have changed, such as the epoch or the rate. A reason that keeps coming is heeded less."""
        key = "reason", reason
        self._seen[key] += 1
        if self._seen[key] <= _FIRST_NOTICES or self._seen[key] >= self._due[key]:
            self._is_noticed = True
            self._put_off(key)

    def is_due(self, call: Hashable) -> bool:
        unskipped = (2 if self._planned else 1) * EXACT_STEPS if self._is_large else MOST_STEPS * 3 // 5
        is_free = max(self.steps + 1, self._planned) <= unskipped or self.steps < EXACT_STEPS or self._is_endless
        return is_free or self._is_noticed or self._seen[call] + 1 >= self._due[call]

    def count_taken(self, call: Hashable) -> None:
        self._seen[call] += 1
        self._is_noticed = False
        self._put_off(call)

    def count_skipped(self, call: Hashable, count: int) -> None:
        self._seen[call] += count

    def stepped(self, numbers: int) -> None:
        self.steps += 1
        self._is_large |= numbers > _LARGE_STEP

    def _put_off(self, key: Hashable) -> None:
        """The gaps grow with the count, and faster when few steps are left."""
        growth = (0.5 if self._is_large else 0.15) * (1 if self.steps < MOST_STEPS * 4 // 5 else 8)
        self._due[key] = self._seen[key] + 1 + int(growth * self._seen[key])
