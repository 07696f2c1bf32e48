"""The distribution from which a weight's first values were drawn."""

from __future__ import annotations

from dataclasses import dataclass

from ..._values.record import Record


@dataclass(frozen=True)
class Law(Record, tag="Law"):
    """Each entry is `shift + scale * draw`, for a draw of this kind."""

    kind: str
    shift: float
    scale: float
