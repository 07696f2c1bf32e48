"""The distribution from which a weight's first values were drawn."""

from __future__ import annotations

import math
from dataclasses import dataclass

from numpy import ndarray

from ..._values.record import Record

ORTHOGONAL = "orthogonal"
_REACH = {"uniform": 1, "truncated": 2, ORTHOGONAL: 1}  # in scales
_NAMES = {"truncated": "truncated normal"}
# Libraries differ by 0.3% in how they make up for the truncation of a normal.
_MOST_SHARE_APART = 0.01


@dataclass(frozen=True)
class Law(Record, tag="Law"):
    """Each entry is `shift + scale * draw`, for a draw of this kind.

    A uniform draw is between -1 and 1, and a truncated one is a normal between -2 and 2. An orthogonal matrix's scale
    is its gain.
    """

    kind: str
    shift: float
    scale: float

    def is_like(self, other: Law) -> bool:
        apart = max(abs(self.shift - other.shift), abs(self.scale - other.scale))
        return self.kind == other.kind and apart <= _MOST_SHARE_APART * max(self.scale, other.scale)

    def can_give(self, values: ndarray) -> bool:
        reach = _REACH.get(self.kind, math.inf) * self.scale * (1 + 2 * _MOST_SHARE_APART)
        return bool(self.shift - reach <= values.min() and values.max() <= self.shift + reach)

    def __str__(self) -> str:
        shift = self.shift if abs(self.shift) > 1e-3 * self.scale else 0.0
        if self.kind == "uniform":
            ends = (end if abs(end) > 1e-3 * self.scale else 0.0 for end in (shift - self.scale, shift + self.scale))
            return "uniform({:.3g}, {:.3g})".format(*ends)
        if self.kind == ORTHOGONAL:
            return f"orthogonal with gain {self.scale:.3g}"
        return f"{_NAMES.get(self.kind, self.kind)}({shift:.3g}, {self.scale:.3g})"
