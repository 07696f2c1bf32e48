"""Keeps what a report needs of each step: a line of figures, and the worst check of each tensor."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple, Sequence

from .._parity.report_contents import Difference, Row
from . import rounding
from .records import DATA, GRADIENT, LOSS, PHASES, RETURNED, UPDATE, Check

_DIRECTIONS = {DATA: "data", LOSS: "forward", GRADIENT: "backward", RETURNED: "backward"}


class Figures(NamedTuple):
    """One step. `error` is the largest of its tensors', leaving out what is explained as rounding."""

    step: int
    line: str
    old_loss: float | None
    new_loss: float | None
    error: float
    agrees: bool


class Ledger:
    """Steps are added in order. Those after the first that differs add only their figures."""

    def __init__(self) -> None:
        self.figures: list[Figures] = []
        self.failing: list[Check] = []  # of the first step that differs, in the order of comparison
        self.is_decided = False
        self.rtol = 0.0
        self._failing_at: Figures | None = None
        self._rows: dict[str, Row] = {}

    def add(self, number: int, line: str, losses: Sequence[Sequence[float]], checks: Sequence[Check]) -> None:
        checks = _with_consequences(checks)
        counted = [each for each in checks if each.status not in ("zero", "within noise")]
        if self.is_decided:  # no rounding is measured any more
            counted = [each for each in counted if not rounding.is_noise_sized(each, checks)]
        old, new = (sum(each) if each else None for each in losses)
        error = max((each.error for each in counted), default=0.0)
        self.figures.append(Figures(number, line, old, new, error, all(each.ok for each in counted)))
        self.rtol = max([self.rtol, *(each.allowed for each in checks if each.phase in (LOSS, GRADIENT, RETURNED))])
        if self.is_decided:
            return
        failing = sorted((each for each in checks if not each.ok), key=lambda each: PHASES.index(each.phase))
        certain = [each for each in failing if each.status != "unresolved"]
        if certain or (failing and not self.failing):
            self.failing, self._failing_at, self.is_decided = certain or failing, self.figures[-1], bool(certain)
        for check in checks:
            detail = f"step {number}" + (check.detail and f": {check.detail}")
            row = Row(check.name, check.status, check.error, check.allowed, detail)
            self._rows[row.name] = max(self._rows.get(row.name, row), row, key=_badness)

    def rows(self) -> tuple[Row, ...]:
        return tuple(self._rows.values())

    def first_difference(self, layers: dict[str, str]) -> Difference | None:
        """`layers` has each weight's. Gradients flow from the last layer, so the last that differs is the first."""
        if self._failing_at is None:
            return None
        phase = self.failing[0].phase
        alike = [each.key for each in self.failing if each.phase == phase]
        if phase == GRADIENT:
            alike = [key for key in reversed(list(layers)) if key in alike] or alike
        place = Difference(layers.get(alike[0]) or alike[0], _DIRECTIONS.get(phase, "update"))
        return place.in_step(self._failing_at.step, self._failing_at.line)


def _badness(row: Row) -> tuple[bool, bool, bool, float]:
    return not row.ok, row.status != "unresolved" and not row.ok, row.status != "zero", row.error


def _with_consequences(checks: Sequence[Check]) -> list[Check]:
    """A gap in a gradient explains one in the update only if it is itself excused."""
    failing = {each.key: each.status for each in checks if each.phase == GRADIENT and not each.ok}
    return [
        dataclasses.replace(each, status=failing[each.key], detail="as its gradient")
        if each.phase == UPDATE and each.status == "within noise" and each.key in failing
        else each
        for each in checks
    ]
