"""Takes two sides through their training once, a step at a time, and makes the report."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple, Sequence

from ...errors import Error
from ..causes import causes_in_step, measurements
from ..causes.step_evidence import StepEvidence, StepSide
from ..checks import operations
from ..one_gradient import Comparison
from ..records.pairs import Plan
from ..records.row import Row
from ..records.steps import DATA, GRADIENT, LOSS, MOVES, RETURNED, Remarks, Step, StepResult, Thinned
from ..report.contents import Cause, Difference, Scope
from ..report.public import Report
from ..report.scope import Models
from ..report.training import TrainingReport
from ..rounding import by_nudges, settled
from ..rounding.by_nudges import ByNudges
from ..sides import ENTRIES_PER_TENSOR, Launcher, NewRun, OldRun
from .ledger import Ledger
from .repeats import Repeats
from .search import Survey

_NO_REPEAT = (
    "The old side does not repeat itself, so nothing can be compared with it. {} Look for threads, data that depends "
    "on the clock or on the order of files, and updates in one Session.run that read what another writes."
)


class _Entry(NamedTuple):
    """A step that has been compared, less its tensors."""

    number: int
    line: str
    rows: list[Row]
    losses: Sequence[Sequence[float]] = ((), ())
    sides: tuple[StepSide, StepSide] | None = None


class Lockstep:
    def __init__(self, launcher: Launcher, plan: Plan) -> None:
        self.survey = Survey()
        self._plan = plan
        self._launcher = launcher
        self._options = launcher.options
        self._ledger = Ledger()
        self._repeats = Repeats()
        self._unmeasured: list[_Entry] = []  # from the first step whose rounding takes other runs to measure
        self._causes: dict[str, Cause] = {}
        self._losses: dict[int, Sequence[Sequence[float]]] = {}  # of both sides, by step
        self._notes: list[str] = []
        self._on_draws: list[str] = []
        self._is_thinned = self._has_weight_gradients = self._has_moved = self._has_ended = False
        self._kept_at = 0  # the first step whose loss or gradients differ
        self._remarks: list[Remarks] = []
        self._in_models: Report | None = None

    @property
    def agrees(self) -> bool:
        return not (self._ledger.failing or self._unmeasured)

    @property
    def _awaits_update(self) -> bool:
        """As where gradients are accumulated over more steps than were compared."""
        has_optimizer = any(remarks.idle for remarks in self._remarks)
        return has_optimizer and self._has_weight_gradients and not (self._has_moved or self._has_ended)

    def take(self, steps: int) -> None:
        with self._launcher.both_sides(self._plan) as (old, new):
            for number in range(1, steps + 1):
                self._options.progress(f"Step {number} of {steps}")
                if not self._take_step(old, new, number):
                    self._has_ended = True
                    break
            self._remarks = [old.remarks(), new.remarks()]
            if self._kept_at:
                self._in_models = self._compare_models(old, new)

    def _take_step(self, old: OldRun, new: NewRun, number: int) -> bool:
        """False once a side has ended."""
        step = old.next_step()
        result = new.follow(step)
        if step is not None and result is not None:
            self._compare(old, new, step, result)
            return True
        lone = step or result
        if lone is not None:
            detail = f"the {'new' if step else 'old'} side ends after {number - 1} steps, and the other goes on"
            self._enter(_Entry(number, lone.line, [Row("the program", "missing", detail=detail, phase=MOVES)]))
        return False

    def _compare(self, old: OldRun, new: NewRun, step: Step, result: StepResult) -> None:
        self.survey.add(step, result)
        self._has_weight_gradients |= any(key in self.survey.old for key in step.gradients)
        self._has_moved |= any(self.survey.old[key].is_trainable for key in step.after if key in self.survey.old)
        self._is_thinned |= any(isinstance(tensor, Thinned) for tensor in step.after.values())
        rows, measures = result.rows, old.measures(step)
        if all(row.phase == DATA for row in rows):
            rows = [*rows, Row("the step", "missing", detail="the sides have no result in common", phase=MOVES)]
        if not self._ledger.is_decided:
            rows = settled(rows, ByNudges(measures), self._options)
        if not self._launcher.is_recorded:
            self._repeats.keep(step, rows)
        failing = [row for row in rows if not row.ok and not by_nudges.is_noise_sized(row, rows)]
        if not self._kept_at and any(row.phase in (LOSS, GRADIENT) for row in failing):
            self._kept_at = step.number
            self._on_draws = measurements.unequal_draws(step.draws, result.draws, step.number)
            old.keep_model(step.number)
            new.keep_model(step.number)
        sides = StepSide(step.facts, self.survey.old), StepSide(result.facts, result.partners)
        entry = _Entry(step.number, result.line, rows, (step.losses, result.losses), sides)
        is_open = any(map(by_nudges.is_open, rows)) and not by_nudges.is_plainly_different(rows)
        if is_open and not measures and self._options.atol is None and not self._ledger.is_decided:
            self._unmeasured.append(entry)
        else:
            self._enter(entry)

    def _enter(self, entry: _Entry) -> None:
        if self._unmeasured:
            self._unmeasured.append(entry)
            return
        was_decided = self._ledger.is_decided
        self._losses[entry.number] = entry.losses
        self._ledger.add(entry.number, entry.line, entry.losses, entry.rows)
        if entry.sides is not None and self._ledger.is_decided:
            seen = StepEvidence(*entry.sides, [row for row in entry.rows if row.status == "differs"], entry.number)
            for cause in causes_in_step(seen):
                self._causes.setdefault(cause.id, cause)
            if not was_decided:
                self._notes += measurements.measured(seen)

    def _compare_models(self, old: OldRun, new: NewRun) -> Report | None:
        """Layer by layer, on the batch of the step that differed."""
        self._options.progress("Looking for the first layer that differs")
        try:
            new_model = new.as_new_model(self._kept_at)
            old_model = None if new_model is None else old.as_old_model(self._kept_at, ENTRIES_PER_TENSOR)
            if old_model is None or new_model is None:
                return None
            options = self._options._replace(own_weights=not old_model.has_weights)
            return Comparison(old_model, new_model, options, Models("", "")).report(inherits=True)
        except Error as error:
            self._notes.append(f"The layers could not be compared one by one. {error}")
            return None

    def report(self, name: str) -> TrainingReport:
        """It may run the old side again. `name` says what was compared."""
        launcher, ledger, lapse, advice = self._launcher, self._ledger, "", ""
        if not launcher.is_recorded:
            self._measure_in_other_runs()
            lapse = self._repeats.first_lapse(launcher) if ledger.failing else ""
        rows = ledger.rows()
        if lapse:
            rows = tuple(row if row.ok else dataclasses.replace(row, status="unresolved") for row in rows)
            advice = _NO_REPEAT.format(lapse)
        elif ledger.failing and not ledger.is_decided:
            advice = ByNudges(()).advice(ledger.failing)
        first = ledger.first_difference({key: weight.layer for key, weight in self.survey.old.items()})
        report = TrainingReport(
            old=self._remarks[0].runtime,
            new=self._remarks[1].runtime,
            rows=rows,
            notes=(*launcher.notes, *self._notes, *(self._on_draws if ledger.failing else ()), *self._remarked()),
            causes=tuple(self._causes.values()),
            _located=first,
            _scope=Scope(name, limits=("large tensors by a sample and by sums",) if self._is_thinned else ()),
            _advice=advice,
            _steps=tuple(ledger.figures),
            _rtol=ledger.rtol,
            _repeats=not lapse,
            _lacks_layers=launcher.is_recorded and self._in_models is None,
            _remarks=tuple(self._remarks),
        )
        if first is None and self._awaits_update:
            row = Row("the update", "unresolved", detail="none falls in these steps", phase=MOVES)
            first = Difference(row.key, "update").in_step(len(ledger.figures), "")
            return dataclasses.replace(report, rows=(*rows, row), _located=first, _lacks_update=True)
        if first is None or lapse:
            return report
        report = self._with_layers(report, first)
        has_layers = self._in_models is not None and self._in_models.verdict == "different"
        if report.verdict != "different" or has_layers or launcher.is_recorded:
            return report
        return self._with_operations(report, first)

    def _pass_to_trace(self, first: Difference) -> str | None:
        """What a call returns may have been worked out from the gradients, where no trace reaches. Its loss was not."""
        phase = self._ledger.failing[0].phase
        if phase == RETURNED:
            old, new = map(sum, self._losses[first.step or 0])
            return None if math.isclose(old, new, rel_tol=self._ledger.rtol) else "forward"
        return first.direction if phase in (LOSS, GRADIENT) else None

    def _with_operations(self, report: TrainingReport, first: Difference) -> TrainingReport:
        direction = self._pass_to_trace(first)
        if direction is None or first.step is None:
            return report
        self._options.progress("Looking for the first operation that differs")
        try:
            traces = self._launcher.traced_operations(first.step, self._plan)
        except Error as error:
            note = f"The operations could not be compared one by one. {str(error).splitlines()[-1]}"
            return dataclasses.replace(report, notes=(*report.notes, note))
        rtol = self._ledger.rtol
        old, new = (operations.with_targets(*pair, rtol) for pair in zip(traces, self._losses[first.step]))
        parting = operations.first_to_differ(old, new, direction, rtol)
        return report if parting is None else dataclasses.replace(report, _located=first.at(parting))

    def _measure_in_other_runs(self) -> None:
        entries, self._unmeasured = self._unmeasured, []
        last = 0
        for entry in entries:
            if by_nudges.is_plainly_different(entry.rows):
                break
            if any(map(by_nudges.is_open, entry.rows)):
                last = entry.number
        spreads = by_nudges.from_other_runs(self._launcher, last) if last else []
        for entry in entries:
            measures = [spread.copy for spread in spreads[entry.number - 1 : entry.number]]
            self._enter(entry._replace(rows=settled(entry.rows, ByNudges(measures), self._options)))

    def _with_layers(self, report: TrainingReport, first: Difference) -> TrainingReport:
        found = self._in_models
        in_model = found.first_difference if found is not None and found.verdict == "different" else None
        if found is None or in_model is None:
            return report
        if any(row.status == "other shape" for row in found.forward):  # as where one side calls a layer twice
            found = dataclasses.replace(found, forward=(), backward=())
        elif first.direction in ("forward", "backward") and first.step is not None:
            first = in_model.in_step(first.step, first.line or "")
        known = {**{cause.id: cause for cause in found.causes}, **self._causes}
        return dataclasses.replace(
            report,
            forward=found.forward,
            backward=found.backward,
            causes=tuple(known.values()),
            notes=(*report.notes, *found._layer_notes),
            _located=first,
        )

    def _remarked(self) -> list[str]:
        old, new = self._remarks
        notes = list(dict.fromkeys([*old.notes, *new.notes]))
        idle = (
            {"either side": old.idle} if old.idle == new.idle else {"the old side": old.idle, "the new side": new.idle}
        )
        return notes + [f"On {side}, no step was taken by {'; '.join(names)}." for side, names in idle.items() if names]
