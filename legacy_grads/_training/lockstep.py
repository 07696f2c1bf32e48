"""Takes two sides through their training together, a step at a time, and makes the report."""

from __future__ import annotations

import dataclasses
import functools
from typing import Callable, NamedTuple, Sequence

from .._parity import scope
from .._parity.comparison import Comparison
from .._parity.report import Report
from .._parity.report_contents import Cause, Difference, Scope
from .._parity.sides import LiveSide
from .._worker import view
from ..errors import Error
from . import causes, measurements, rounding
from .evidence import Evidence, Side
from .ledger import Ledger
from .recording import Recording
from .records import GRADIENT, LOSS, MOVES, Check, Outcome, Remarks, Step, Thinned, Weight
from .repeats import Repeats
from .report import TrainingReport
from .roles.service import TrainingService
from .runs import Launcher, Run

_ENTRIES_PER_TENSOR = 2**17
_UNRESOLVED = (
    "To settle it, compare with a larger batch, or accept that much with --rtol. The old side's own result moves "
    "as far when its weights change by a few roundings."
)
_NO_REPEAT = (
    "The old side does not repeat itself, so nothing can be compared with it. {} Look for threads, data that depends "
    "on the clock or on the order of files, and updates in one Session.run that read what another writes."
)


class _Entry(NamedTuple):
    """A step that has been compared, less its tensors."""

    number: int
    line: str
    losses: Sequence[Sequence[float]]
    checks: list[Check]
    sides: tuple[Side, Side] | None


class Lockstep:
    def __init__(self, launcher: Launcher, old: Run | Recording, new: Run, models: str) -> None:
        self._launcher = launcher
        self._old = old
        self._new = new
        self._models = models
        self._is_limited = launcher.options.rtol is not None
        self._ledger = Ledger()
        self._repeats = Repeats()
        self._weights: dict[str, Weight] = {}
        self._unmeasured: list[_Entry] = []  # from the first step whose rounding takes other runs to measure
        self._causes: dict[str, Cause] = {}
        self._notes: list[str] = []
        self._on_draws: list[str] = []
        self._is_thinned = self._has_kept_models = False
        self._remarks: list[Remarks] = []
        self._in_models: Report | None = None

    def take(self, steps: int) -> None:
        old, new = self._old, self._new
        for number in range(1, steps + 1):
            self._launcher.options.progress(f"Step {number} of {steps}")
            step = old.next_step()
            outcome = new.follow(step)
            if step is not None and outcome is not None:
                self._compare(step, outcome)
                continue
            if step is not None or outcome is not None:
                detail = f"the {'new' if step else 'old'} side ends after {number - 1} steps, and the other goes on"
                line = outcome.line if outcome else step.line if step else ""
                self._enter(
                    _Entry(number, line, ((), ()), [Check(MOVES, "the program", "missing", detail=detail)], None)
                )
            break
        self._remarks = [old.remarks(), new.remarks()]
        if self._has_kept_models and isinstance(old, Run):
            self._in_models = self._compare_models(old)

    def _compare(self, step: Step, outcome: Outcome) -> None:
        self._weights.update((each.key, each) for each in step.weights)
        self._launcher.raised_first = step.raised_first
        self._is_thinned |= any(isinstance(each, Thinned) for each in step.after.values())
        checks = outcome.checks
        if not any(each.phase != "data" for each in checks):
            checks = [*checks, Check(MOVES, "the step", "missing", detail="the sides have no result in common")]
        measures = self._measures(step)
        if not self._ledger.is_decided:
            checks = rounding.settled(checks, measures, self._is_limited)
        sides = Side(step.facts, self._weights), Side(outcome.facts, outcome.partners)
        entry = _Entry(step.number, outcome.line, (step.losses, outcome.losses), checks, sides)
        if isinstance(self._old, Run):
            self._repeats.keep(step, checks)
        failing = [each for each in checks if not each.ok and not rounding.is_noise_sized(each, checks)]
        if not self._has_kept_models and any(each.phase in (LOSS, GRADIENT) for each in failing):
            self._has_kept_models = True
            self._on_draws = measurements.unequal_draws(step.draws, outcome.draws, step.number)
            for side in (self._old, self._new):
                if isinstance(side, Run):
                    side.worker.ask(TrainingService.keep_model)
        is_open = any(map(rounding.is_open, checks)) and not rounding.is_plainly_different(checks)
        if is_open and not measures and not self._ledger.is_decided:
            self._unmeasured.append(entry)
        else:
            self._enter(entry)

    def _measures(self, step: Step) -> Sequence[Callable[[], rounding.Spreads]]:
        if self._launcher.options.atol is not None:
            return [dict]
        if isinstance(self._old, Recording):
            return self._old.measures()
        return [functools.partial(self._old.spreads, size) for size in rounding.NUDGES if step.can_repeat]

    def _enter(self, entry: _Entry) -> None:
        if self._unmeasured:
            self._unmeasured.append(entry)
            return
        was_decided = self._ledger.is_decided
        self._ledger.add(entry.number, entry.line, entry.losses, entry.checks)
        if entry.sides is not None and self._ledger.is_decided:
            seen = Evidence(*entry.sides, [each for each in entry.checks if each.status == "differs"])
            for cause in causes.causes_in(seen, entry.number):
                self._causes.setdefault(cause.id, cause)
            self._notes += [] if was_decided else measurements.measured(seen, entry.number)

    def _compare_models(self, old: Run) -> Report | None:
        """Layer by layer, on the batch of the step that differed."""
        if not all(side.worker.ask(TrainingService.examine) for side in (old, self._new)):
            return None
        self._launcher.options.progress("Looking for the first layer that differs")
        options = self._launcher.options._replace(own_weights=False)
        try:
            side = LiveSide(old.worker, {}, None, None, _ENTRIES_PER_TENSOR)
            return Comparison(side, self._new.worker, options, scope.Models("", "", False)).report(inherits=True)
        except Error as error:
            self._notes.append(f"The layers could not be compared one by one. {error}")
            return None

    def report(self) -> TrainingReport:
        """Comes after the two sides have been closed, since it may run the old one again."""
        old, ledger, lapse = self._old, self._ledger, ""
        if isinstance(old, Run):
            self._measure_in_other_runs(old)
            lapse = self._repeats.first_lapse(self._launcher, old.job) if ledger.failing else ""
        rows = ledger.rows()
        if lapse:
            rows = tuple(row if row.ok else dataclasses.replace(row, status="unresolved") for row in rows)
        first = ledger.first_difference({key: each.layer for key, each in self._weights.items()})
        limits = ["large tensors by a sample and by sums"] * self._is_thinned
        report = TrainingReport(
            old=self._remarks[0].runtime,
            new=self._remarks[1].runtime,
            rows=rows,
            notes=(*self._launcher.notes, *self._notes, *(self._on_draws if ledger.failing else ()), *self._remarked()),
            causes=tuple(self._causes.values()),
            _located=first,
            _scope=Scope(self._models, limits=tuple(limits)),
            _advice=_NO_REPEAT.format(lapse)
            if lapse
            else _UNRESOLVED * (bool(ledger.failing) and not ledger.is_decided),
            _steps=tuple(ledger.figures),
            _rtol=ledger.rtol,
            _repeats=not lapse,
            _is_recorded=isinstance(old, Recording),
            _remarks=tuple(self._remarks),
        )
        return report if first is None or lapse else self._with_layers(report, first)

    def _measure_in_other_runs(self, old: Run) -> None:
        entries, self._unmeasured = self._unmeasured, []
        last = 0
        for entry in entries:
            if rounding.is_plainly_different(entry.checks):
                break
            last = entry.number if any(map(rounding.is_open, entry.checks)) else last
        spreads = rounding.from_other_runs(self._launcher, old.job, last) if last else []
        for entry in entries:
            measures = [each.copy for each in spreads[entry.number - 1 : entry.number]]
            self._enter(entry._replace(checks=rounding.settled(entry.checks, measures, self._is_limited)))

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
        notes = [note for note in found.notes if note.startswith(("The settings of", "Only the"))]
        return dataclasses.replace(
            report,
            forward=found.forward,
            backward=found.backward,
            causes=tuple(known.values()),
            notes=(*report.notes, *notes),
            _located=first,
        )

    def _remarked(self) -> list[str]:
        old, new = self._remarks
        notes = list(dict.fromkeys([*old.notes, *new.notes]))
        idle = (
            {"either side": old.idle} if old.idle == new.idle else {"the old side": old.idle, "the new side": new.idle}
        )
        notes += [f"On {side}, no step was taken by {'; '.join(names)}." for side, names in idle.items() if names]
        return notes + view.notes_on([*old.saved, *new.saved])
