"""One side of a comparison, written as comma-separated words."""

from __future__ import annotations

from typing import NamedTuple

from ..errors import RequestError
from .names import nearest

MODES = ("eager", "graph")
KERAS_WORDS = ("keras2", "keras3")


class Side(NamedTuple):
    mode: str | None = None  # None leaves it to the stack
    keras: str | None = None

    @classmethod
    def parse(cls, text: str) -> Side:
        words = list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
        for word in words:
            if word not in MODES + KERAS_WORDS:
                raise RequestError(
                    f"The side {text!r} has the unknown word {word!r}.{nearest(word, MODES + KERAS_WORDS)} "
                    "A side runs in this Python, and is written like graph,keras2."
                )
        chosen = [[word for word in words if word in group] for group in (MODES, KERAS_WORDS)]
        for group in chosen:
            if len(group) > 1:
                raise RequestError(f"The side {text!r} asks for both {' and '.join(group)}. Keep one.")
        return cls(*(group[0] if group else None for group in chosen))

    def __str__(self) -> str:
        return ",".join(filter(None, self)) or "default"
