"""Excuses gaps in what has shrunk to the rounding of its earlier values, as a loss does once a fit is exact."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

from ..records.row import Row
from ..records.steps import EVALUATION, GRADIENT, LOSS
from .tolerance import EPSILON

_ROUNDING = 16 * EPSILON["float32"]


class Shrinking:
    def __init__(self) -> None:
        self._peaks: dict[str, float] = {}

    def judged(self, rows: Sequence[Row]) -> list[Row]:
        return [self._judged(row) if row.phase in (LOSS, GRADIENT, EVALUATION) else row for row in rows]

    def _judged(self, row: Row) -> Row:
        peak = self._peaks.get(row.name, 0.0)
        if row.ok:
            self._peaks[row.name] = max(peak, row.scale)
            return row
        # A loss is a square of what is rounded.
        reach = peak if row.phase == GRADIENT else math.sqrt(peak * row.scale)
        if row.status in ("differs", "unresolved") and row.gap <= _ROUNDING * reach and row.allowed > _ROUNDING:
            return dataclasses.replace(row, status="within noise", detail=f"it has shrunk from {peak:.1e}")
        return row
