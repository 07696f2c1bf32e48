"""Keeps what a report needs of each step: a line of figures, and the worst row of each tensor."""

from __future__ import annotations

import dataclasses
from typing import Sequence

from ..records.row import Row
from ..records.steps import DATA, GRADIENT, LOSS, PHASES, RETURNED, UPDATE
from ..report.contents import Difference, Figures
from ..rounding import by_nudges

_DIRECTIONS = {DATA: "data", LOSS: "forward", GRADIENT: "backward", RETURNED: "backward"}


class Ledger:
    """Steps are added in order. Those after the first that differs add only their figures."""

    def __init__(self) -> None:
        self.figures: list[Figures] = []
        self.failing: list[Row] = []  # of the first step that differs, in the order of comparison
        self.is_decided = False
        self.rtol = 0.0
        self._failing_at: Figures | None = None
        self._rows: dict[str, Row] = {}

    def add(self, number: int, line: str, losses: Sequence[Sequence[float]], rows: Sequence[Row]) -> None:
        rows = _with_consequences(rows)
        counted = [row for row in rows if row.status not in ("zero", "within noise")]
        if self.is_decided:  # no rounding is measured any more
            counted = [row for row in counted if not by_nudges.is_noise_sized(row, rows)]
        old, new = (sum(side) if side else None for side in losses)
        error = max((row.error for row in counted), default=0.0)
        self.figures.append(Figures(number, line, old, new, error, all(row.ok for row in counted)))
        self.rtol = max([self.rtol, *(row.allowed for row in rows if row.phase in (LOSS, GRADIENT, RETURNED))])
        if self.is_decided:
            return
        failing = sorted((row for row in rows if not row.ok), key=lambda row: PHASES.index(row.phase))
        certain = [row for row in failing if row.status != "unresolved"]
        if certain or (failing and not self.failing):
            self.failing, self._failing_at, self.is_decided = certain or failing, self.figures[-1], bool(certain)
        for row in rows:
            row = dataclasses.replace(row, detail=f"step {number}" + (row.detail and f": {row.detail}"))
            self._rows[row.name] = max(self._rows.get(row.name, row), row, key=_badness)

    def rows(self) -> tuple[Row, ...]:
        return tuple(self._rows.values())

    def first_difference(self, layers: dict[str, str]) -> Difference | None:
        """`layers` has each weight's. Gradients flow from the last layer, so the last that differs is the first."""
        if self._failing_at is None:
            return None
        phase = self.failing[0].phase
        alike = [row.key for row in self.failing if row.phase == phase]
        if phase == GRADIENT:
            alike = [key for key in reversed(list(layers)) if key in alike] or alike
        place = Difference(layers.get(alike[0]) or alike[0], _DIRECTIONS.get(phase, "update"))
        return place.in_step(self._failing_at.step, self._failing_at.line)


def _badness(row: Row) -> tuple[bool, bool, bool, float]:
    return not row.ok, row.status != "unresolved" and not row.ok, row.status != "zero", row.error


def _with_consequences(rows: Sequence[Row]) -> list[Row]:
    """A gap in a gradient explains one in the update only if it is itself excused."""
    failing = {row.key: row.status for row in rows if row.phase == GRADIENT and not row.ok}
    return [
        dataclasses.replace(row, status=failing[row.key], detail="as its gradient")
        if row.phase == UPDATE and row.status == "within noise" and row.key in failing
        else row
        for row in rows
    ]
