"""For a program that initialises a weight, evaluates, and initialises it again, all between two steps.

A step holds each weight's last first value. The new side needs the earlier ones too, each in its turn.
"""

from __future__ import annotations

from typing import Mapping

from numpy import ndarray


class OldStarts:
    def __init__(self) -> None:
        self.last: dict[str, ndarray] = {}
        self.earlier: dict[str, list[ndarray]] = {}
        self._evaluated: set[str] = set()

    def initialized(self, values: Mapping[str, ndarray]) -> None:
        for key in self._evaluated & values.keys():
            self.earlier.setdefault(key, []).append(self.last[key])
        self._evaluated -= values.keys()
        self.last.update(values)

    def evaluated(self) -> None:
        self._evaluated.update(self.last)


class NewStarts:
    def __init__(self, earlier: Mapping[str, list[ndarray]]) -> None:
        self._left = {key: list(values) for key, values in earlier.items()}
        self._in_use: set[str] = set()

    def value_for(self, key: str, last: ndarray) -> ndarray:
        """For a weight that has just been initialised."""
        if not self._left.get(key):
            return last
        self._in_use.add(key)
        return self._left[key][0]

    def evaluated(self) -> None:
        while self._in_use:
            del self._left[self._in_use.pop()][0]
