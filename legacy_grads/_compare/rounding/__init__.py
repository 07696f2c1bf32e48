"""Tells rounding from a fault, by measuring how far a side differs from itself.

There are two ways to measure. `in_float64` runs one gradient again in more digits, which settles most. `by_nudges`
takes a step of training again from weights that are a few roundings apart, which needs nothing of the framework.
"""

from __future__ import annotations

from typing import Sequence

from ..._values.protocol import Protocol
from ..options import Options
from ..records.row import Row


class Rounding(Protocol):
    def judged(self, rows: Sequence[Row], is_limited: bool) -> list[Row]:
        """Each row that differs, as "within noise", "zero" or "unresolved" where a measurement shows that.

        With `is_limited`, only a tensor that is nothing but noise is excused.
        """

    def advice(self, rows: Sequence[Row]) -> str:
        """How the user can settle those that are unresolved."""


def settled(rows: Sequence[Row], rounding: Rounding, options: Options) -> list[Row]:
    """The user's own `rtol` limits rounding too, and beyond an `atol` nothing passes."""
    if options.atol is not None:
        return list(rows)
    return rounding.judged(rows, is_limited=options.rtol is not None)
