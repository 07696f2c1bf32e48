"""Keeps what a report needs of each step: a line of figures, the worst row of each tensor, and the faults."""

from __future__ import annotations

import dataclasses
from typing import Sequence

from ..._changes.versions import Version
from ..causes import causes_in_step, measurements
from ..causes.in_ports import causes_in_port
from ..causes.step_evidence import StepEvidence, StepSide
from ..records.row import Row
from ..records.steps import DATA, EVALUATION, EXACT_STEPS, GRADIENT, LOSS, MOVES, PHASES, RETURNED, START, UPDATE
from ..report.contents import Figures
from ..rounding import by_nudges
from .faults import Entry, Fault, Faults, in_step
from .listing import IN_SETTINGS

_MOST_DOUBTFUL = 0.1  # of the steps. A fault would show in more of them than a kink does


class Ledger:
    """Steps are added in order."""

    def __init__(self) -> None:
        self.figures: list[Figures] = []
        self.faults = Faults()
        self.notes: list[str] = []  # what was measured at the first step that differs
        self.rtol = 0.0
        self.doubts: list[Fault] = []  # one for each step where rounding could not be told from a fault
        self.rows: dict[str, Row] = {}  # of those that agree, up to the first step that differs
        self._last_sides: tuple[StepSide, StepSide] | None = None

    @property
    def is_decided(self) -> bool:
        return bool(self.faults.all())

    @property
    def old_version(self) -> Version | None:
        return self._last_sides and self._last_sides[0].facts.keras

    @property
    def doubt(self) -> Fault | None:
        """The first, unless they are a few among the later steps."""
        is_rare = len(self.doubts) <= _MOST_DOUBTFUL * len(self.figures)
        return next((each for each in self.doubts if each.first.index <= EXACT_STEPS or not is_rare), None)

    def add(self, entry: Entry) -> None:
        rows, was_decided = _with_consequences(entry.rows), self.is_decided
        if was_decided:  # rounding is no longer measured in what a known fault reaches
            noise = {row.key for row in rows if not row.ok and by_nudges.is_noise_sized(row, rows)}
            rows = [row for row in rows if row.ok or row.key not in noise]
        if entry.sides is not None:
            self._add_figures(entry, rows)
        for row in [] if was_decided else [in_step(row, entry) for row in rows if row.ok]:
            self.rows[row.name] = max(self.rows.get(row.name, row), row, key=_badness)
        unresolved = sorted(
            (row for row in rows if row.status == "unresolved"), key=lambda row: PHASES.index(row.phase)
        )
        certain = [row for row in rows if not row.ok and row.status != "unresolved"]
        if unresolved and not certain:
            self.doubts.append(Fault(entry, unresolved, rows={row.name: in_step(row, entry) for row in unresolved}))
        shown = self.faults.add(entry, certain)
        if shown and entry.sides is not None:
            weights = entry.sides[0].weights  # a rate is compared as an update too
            differing = [row for row in rows if row.status == "differs" and (row.phase != UPDATE or row.key in weights)]
            seen = StepEvidence(*entry.sides, differing, entry.number)
            self.notes += [] if was_decided else measurements.measured(seen)
            (self._explain_port if seen.new.facts.pytorch else self._explain)(seen, shown)
        elif shown and self._last_sides and entry.at_the_end and not entry.at_the_end.pytorch:
            old, new = self._last_sides
            differing = [row for row in certain if row.phase in (START, EVALUATION)]
            self._explain(StepEvidence(old, new._replace(facts=entry.at_the_end), differing, entry.number), shown)
        self._last_sides = entry.sides or self._last_sides

    def _add_figures(self, entry: Entry, rows: Sequence[Row]) -> None:
        counted = [row for row in rows if row.status not in ("zero", "within noise") and row.phase != EVALUATION]
        old, new = (sum(side) if side else None for side in entry.losses)
        error = max((row.error for row in counted), default=0.0)
        self.figures.append(Figures(entry.number, entry.line, old, new, error, all(row.ok for row in counted)))
        self.rtol = max([self.rtol, *(row.allowed for row in rows if row.phase in (LOSS, GRADIENT, RETURNED))])

    @staticmethod
    def _explain(seen: StepEvidence, shown: list[tuple[Fault, list[Row]]]) -> None:
        """A cause goes to the fault in whose rows it was found."""

        on_own_gradients = causes_in_step(seen._replace(failing=[row for row in seen.failing if row.phase == UPDATE]))
        for cause in [*causes_in_step(seen), *(each for each in on_own_gradients if each.id in IN_SETTINGS)]:
            holders = [(fault, rows) for fault, rows in shown if _places(seen, rows).intersection(cause.layers)]
            holders = holders or [pair for pair in shown if pair[0].phase == LOSS] or shown[:1]
            if len(holders) > 1:  # as a batch norm's statistics and its trained weights
                alone = [
                    causes_in_step(seen._replace(failing=[row for row in rows if row in seen.failing]))
                    for _, rows in holders
                ]
                holders = [
                    pair for pair, its in zip(holders, alone) if any(each.id == cause.id for each in its)
                ] or holders
            for fault, _ in holders:
                fault.causes.setdefault(cause.id, cause)

    @staticmethod
    def _explain_port(seen: StepEvidence, shown: list[tuple[Fault, list[Row]]]) -> None:
        in_passes = [fault for fault, rows in shown if any(row.phase in (LOSS, GRADIENT) for row in rows)]
        for found in causes_in_port(seen):
            holders = [
                fault
                for fault, rows in shown
                if any(row.key in found.updates and row.phase != GRADIENT for row in rows)
            ]
            for fault in holders or in_passes[:1]:
                fault.causes.setdefault(found.cause.id, found.cause)
                fault.in_port.setdefault(found.cause.id, found)


def _places(seen: StepEvidence, rows: list[Row]) -> set[str]:
    keys = [row.key for row in rows if row.phase in (START, GRADIENT, MOVES, UPDATE) and row.key in seen.old.weights]
    others = {row.key for row in rows if row.phase in (DATA, EVALUATION)}
    return {seen.old.weights[key].layer or key for key in keys} | others


def _badness(row: Row) -> tuple[bool, float]:
    return row.status != "zero", row.error


def _with_consequences(rows: Sequence[Row]) -> list[Row]:
    """A gap in a gradient explains one in the update only if it is itself excused."""
    failing = {row.key: row.status for row in rows if row.phase == GRADIENT and not row.ok}
    return [
        dataclasses.replace(row, status=failing[row.key], detail="as its gradient")
        if row.phase == UPDATE and row.status == "within noise" and row.key in failing
        else row
        for row in rows
    ]
