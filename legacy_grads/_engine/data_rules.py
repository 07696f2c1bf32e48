"""Stock losses that keep rows apart on all ordinary data, and the data on which they do not."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._values import nest
from .._values.batch import Batch


class DataRules(NamedTuple):
    hinge_labels: tuple[int, ...] = ()  # the places, among the arrays of labels, of those for a hinge loss
    divides_by_weights: bool = False


class DataWatch:
    """Looks at all the batches of one call."""

    def __init__(self) -> None:
        self._has_zero: set[int] = set()
        self._is_not_binary: set[int] = set()
        self.coupling: str | None = None
        self.fix = ""

    def add(self, rules: DataRules, batch: Batch) -> None:
        labels: list[Any] = nest.leaves(batch.y)
        for at in rules.hinge_labels:
            dense = labels[at][:]
            if np.any(dense == 0):
                self._has_zero.add(at)
            if np.any((dense != 0) & (dense != 1)):
                self._is_not_binary.add(at)
        if self._has_zero & self._is_not_binary:
            self.coupling = "a hinge loss, which reads 0 as -1 only in a batch whose labels are all 0 or 1,"
            self.fix = "Use labels of -1 and 1, or of 0 and 1"
        # A chunk whose weights cancel has a loss of zero, from which its sum cannot be had back.
        if rules.divides_by_weights and any(np.any(weights < 0) for weights in nest.leaves(batch.weights)):
            self.coupling = "a loss that divides by the sum of its weights, some of which are negative,"
            self.fix = 'Use reduction="sum"'
