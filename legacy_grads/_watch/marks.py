"""Tells whether the new program loads a weight itself, after it has been given the old side's first value.

It may load just that value. So a weight whose first value differs is given the next float beside it, until it is used.
"""

from __future__ import annotations

from typing import Collection, Iterable

import numpy as np
from numpy import ndarray

from .._compare.records.pairs import Pair
from .steps import Weights


class Marks:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._pairs: list[Pair] = []
        self._values: dict[str, tuple[ndarray, ndarray]] = {}  # without the mark, and with it

    def put_on(self, pairs: Collection[Pair]) -> None:
        plain = self._weights.read([key for pair in pairs for key in pair.new])
        # Towards zero, and up from zero, so that clipping keeps the mark.
        self._weights.write(
            {key: np.nextafter(value, (value == 0).astype(value.dtype)) for key, value in plain.items()}
        )
        self._values.update((key, (plain[key], value)) for key, value in self._weights.read(plain).items())
        self._pairs += pairs

    def forget(self, keys: Iterable[str]) -> None:
        """For those that we write again."""
        for key in keys:
            self._values.pop(key, None)

    def take_off(self) -> tuple[list[str], dict[str, ndarray]]:
        """Returns the old keys of the weights in which the program has replaced every entry, and what was written."""
        if not self._values:
            return [], {}
        now, loaded, restored = self._weights.read(self._values), set(), {}
        for key, value in now.items():
            plain, marked = self._values[key]
            if (value != marked).all():
                loaded.add(key)
            else:
                restored[key] = np.where(value == marked, plain, value)
        self._weights.write(restored)
        pairs, self._pairs, self._values = self._pairs, [], {}
        return [key for pair in pairs if loaded >= pair.new.keys() for key in pair.old], restored
