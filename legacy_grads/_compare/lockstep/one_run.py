"""Takes two sides through their training once, a step at a time, and makes the report."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

from ...errors import Error, ModelError
from ..causes import measurements
from ..causes.step_evidence import StepSide
from ..checks import operations, schedules
from ..course import Course
from ..one_gradient import Comparison
from ..records.pairs import Plan
from ..records.row import Row
from ..records.steps import (
    DATA,
    EVALUATION,
    EXACT_STEPS,
    GRADIENT,
    LOSS,
    MOVES,
    RETURNED,
    SCHEDULE,
    UPDATE,
    Remarks,
    Step,
    StepResult,
    Thinned,
)
from ..report.contents import Difference, Reach, Scope
from ..report.public import Report
from ..report.scope import Models
from ..report.training import TrainingReport
from ..rounding import by_nudges, settled
from ..rounding.by_nudges import ByNudges
from ..sides import ENTRIES_PER_TENSOR, Launcher, NewRun, OldRun
from . import listing
from .faults import Entry, Fault
from .ledger import Ledger
from .repeats import Repeats
from .search import Survey

_NO_REPEAT = (
    "The old side does not repeat itself, so nothing can be compared with it. {} Look for data that depends on the "
    "clock or on the order of files, and updates in one Session.run that read what another writes."
)
_NO_EVALUATIONS = "evaluations and the weights at the end, which a recording of this version lacks"
_BEYOND_ROUNDING = 0.01  # an error that is listed beside another difference without a measurement


class Lockstep:
    def __init__(self, launcher: Launcher, plan: Plan, steps: int | None) -> None:
        """Without `steps`, the program is followed to its end."""
        self.survey = Survey()
        self._plan = plan
        self._launcher = launcher
        self._options = launcher.options
        self._course = Course(steps, launcher.options.progress)
        self._is_whole = steps is None
        self._ledger = Ledger()
        self._repeats = Repeats()
        self._unmeasured: list[Entry] = []  # from the first step whose rounding takes other runs to measure
        self._numbers: list[int] = []  # the program's own, for each step that was compared
        self._skipped = 0
        self._last_step = math.inf  # of the old program, where that is known
        self._notes: list[str] = []
        self._on_draws: list[str] = []
        self._is_thinned = self._lacks_evaluations = self._is_racy = False
        self._kept_at = 0  # the first step whose loss or gradients differ
        self._remarks: list[Remarks] = []
        self._in_models: Report | None = None

    @property
    def agrees(self) -> bool:
        return not (self._ledger.is_decided or self._ledger.doubt or self._unmeasured)

    def take(self) -> None:
        with self._launcher.both_sides(self._plan) as (old, new):
            if all(self._follow(old, new, step) for step in self._course.along(old)):
                is_unseen = self._course.has_ended and self._lacks_evaluations  # such a recording holds no ending
                result = new.follow(None) if is_unseen else None
                if result is not None:
                    self._enter_lone(old, "old", result.line)
            self._remarks = [old.remarks(), new.remarks()]
            self._last_step = self._remarks[0].steps if old.has_ended or self._course.has_ended else math.inf
            if self._kept_at:
                self._in_models = self._compare_models(old, new)

    def _follow(self, old: OldRun, new: NewRun, step: Step) -> bool:
        """False if the sides can go no further together."""
        try:
            result = new.follow(step)
        except ModelError as error:
            if self.agrees or len(self._numbers) < EXACT_STEPS:
                raise
            self._notes.append(str(error))
            self._enter_lone(new, "new", "", "fails")
            return False
        if result is not None and result.is_lost:
            self._course.has_ended = False
            self._course.stop = "the old side's repeated steps were skipped, and the new side's cannot be"
            return False
        if result is None or result.is_ending != step.is_ending:
            self._enter_lone(*((old, "old", result.line) if result else (new, "new", step.line)))
            return False
        self._skipped += step.skipped
        has_parted = step.gradients and result.trained and not any(row.phase == GRADIENT for row in result.rows)
        if has_parted and step.number > EXACT_STEPS:  # as where only one side has stopped early
            row = Row(
                "the program", "missing", detail=f"the old side trains another model, at {step.line}", phase=MOVES
            )
            rows = [row, *(each for each in result.rows if each.phase == EVALUATION)]
            self._enter(Entry(step.number, step.number + self._skipped, result.line, rows))
            return False
        self.survey.add(step, result)
        if step.is_ending:
            self._repeats.keep(step, result.rows)
            self._enter(Entry(step.number, step.number - 1 + self._skipped, "", result.rows))
        else:
            self._compare(old, new, step, result)
        return True

    def _enter_lone(self, run: OldRun | NewRun, side: str, line: str, verb: str = "ends") -> None:
        number = run.remarks().steps or len(self._numbers)
        detail = f"the {side} side {verb} after {number} steps, and the other goes on"
        row = Row("the program", "missing", detail=detail, phase=MOVES)
        self._course.has_ended = False
        self._enter(Entry(len(self._numbers) + 1, number + 1, line, [row]))

    def _compare(self, old: OldRun, new: NewRun, step: Step, result: StepResult) -> None:
        self._numbers.append(step.number + self._skipped)
        self._is_thinned |= any(isinstance(tensor, Thinned) for tensor in step.after.values())
        self._lacks_evaluations |= step.evaluations is None
        self._is_racy |= bool(step.facts.order and step.facts.order.is_racy)
        rows, measures = result.rows, old.measures(step)
        if all(row.phase in (DATA, EVALUATION) for row in rows):
            rows = [*rows, Row("the step", "missing", detail="the sides have no result in common", phase=MOVES)]
        sides = StepSide(step.facts, self.survey.old, step.draws), StepSide(result.facts, result.partners, result.draws)
        losses, trained = (step.losses, result.losses), frozenset(step.gradients)
        entry = Entry(step.number, self._numbers[-1], result.line, rows, losses, sides, trained, result.has_old_data)
        is_news = not self._ledger.faults.knows(entry, [row for row in rows if not row.ok])
        if is_news:
            rows = settled(rows, ByNudges(measures), self._options)
        if is_news and not self._launcher.is_recorded:
            self._repeats.keep(step, rows)
        failing = [row for row in rows if not row.ok and not by_nudges.is_noise_sized(row, rows)]
        if not self._kept_at and any(row.phase in (LOSS, GRADIENT) and row.status != "unresolved" for row in failing):
            self._kept_at = step.number
            self._on_draws = measurements.unequal_draws(step.draws, result.draws, entry.number)
            old.keep_model(step.number)
            new.keep_model(step.number)
        is_open = is_news and any(map(by_nudges.is_open, rows)) and not by_nudges.is_plainly_different(rows)
        if not is_open or measures or self._options.atol is not None:
            self._enter(entry._replace(rows=rows))
        elif self._ledger.is_decided and not self._options.accept:  # that is not worth three more runs
            self._enter(entry._replace(rows=_without_small_gaps(rows)))
        else:
            self._unmeasured.append(entry._replace(rows=rows))

    def _enter(self, entry: Entry) -> None:
        if self._unmeasured:
            self._unmeasured.append(entry)
        else:
            self._ledger.add(entry)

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
        launcher, ledger, lapse = self._launcher, self._ledger, ""
        if not launcher.is_recorded:
            self._measure_in_other_runs()
            lapse = "" if self.agrees or self._is_racy else self._repeats.first_lapse(launcher)
        found = listing.accepting(self._listed(), self._options.accept)
        left = [each for each in found if not each.is_accepted and (each.fault or not lapse)]
        rows = {**ledger.rows, **{row.name: row for each in found[::-1] for row in each.judged_rows()}}
        rows.update((row.name, row) for each in left[::-1] for row in each.rows)
        located, advice = left[0].place if left else None, ""
        if lapse:
            rows = {key: row if row.ok else dataclasses.replace(row, status="unresolved") for key, row in rows.items()}
            advice = _NO_REPEAT.format(lapse)
        if ledger.doubt and not left:
            rows.update(ledger.doubt.rows)
            located, advice = self._place_of(ledger.doubt), advice or ByNudges(()).advice(ledger.doubt.roots)
        lacks_update = not located and self._course.awaits_update and not self._course.has_ended
        lacks_update &= any(remarks.idle for remarks in self._remarks)
        if lacks_update:
            rows["the update"] = Row("the update", "unresolved", detail="none falls in these steps", phase=MOVES)
            located = Difference("the update", "update").in_step(self._numbers[-1], "")
        in_models = self._in_models if self._layered(ledger.faults.all()) and not lapse else None
        has_other_layers = in_models is None or any(row.status == "other shape" for row in in_models.forward)
        causes = [
            *(in_models.causes if in_models is not None else ()),
            *(each for fault in ledger.faults.all() for each in fault.causes.values()),
        ]
        report = TrainingReport(
            old=self._remarks[0].runtime,
            new=self._remarks[1].runtime,
            rows=tuple(rows.values()),
            notes=(*launcher.notes, *self._all_notes(), *(in_models._layer_notes if in_models is not None else ())),
            causes=tuple({cause.id: cause for cause in causes[::-1]}.values())[::-1],
            forward=() if in_models is None or has_other_layers else in_models.forward,
            backward=() if in_models is None or has_other_layers else in_models.backward,
            differences=() if lapse else tuple(entry for each in found for entry in each.entries),
            _located=located,
            _scope=Scope(name, limits=("large tensors by a sample and by sums",) if self._is_thinned else ()),
            _advice=advice,
            _steps=tuple(ledger.figures),
            _reach=self._reach(found),
            _rtol=ledger.rtol,
            _repeats=not lapse,
            _lacks_layers=launcher.is_recorded and self._in_models is None,
            _lacks_update=lacks_update,
            _remarks=tuple(self._remarks),
        )
        fault = left[0].fault if left else None
        if fault is None or lapse or launcher.is_recorded or self._layered([fault]):
            return report
        return self._with_operations(report, fault)

    def _place_of(self, fault: Fault) -> Difference:
        return listing.place_of(fault, {key: weight.layer for key, weight in self.survey.old.items()})

    def _layered(self, faults: Sequence[Fault]) -> Fault | None:
        """The one whose model was compared layer by layer, if that showed a difference."""
        if self._in_models is None or self._in_models.verdict != "different":
            return None
        first = next((each for each in self._ledger.faults.all() if _is_in_passes(each)), None)
        return first if any(each is first for each in faults) else None

    def _listed(self) -> list[listing.Listed]:
        found, faults = [], self._ledger.faults.all()
        for fault in faults:
            place, in_model = self._place_of(fault), self._in_models if self._layered([fault]) else None
            in_layer = in_model.first_difference if in_model is not None else None
            is_comparable = in_model is not None and not any(row.status == "other shape" for row in in_model.forward)
            if in_layer is not None and is_comparable and place.direction in ("forward", "backward"):
                place = in_layer.in_step(fault.first.number, fault.first.line)
            found.append(listing.of_fault(fault, place, in_model))
        old, new = self._remarks
        has_other_updates = any(row.phase == UPDATE for fault in faults for row in fault.rows.values())
        mismatches = [each for each in new.mismatches if each.direction != UPDATE or not has_other_updates]
        found += listing.of_mismatches(mismatches, self._numbers)
        if self._is_whole and not has_other_updates:
            for step, row in schedules.other_rates(
                old.schedules, new.schedules, min(EXACT_STEPS, len(self._numbers)), self._last_step
            ):
                found.append(listing.of_row(row, step, SCHEDULE, row.detail))
        return found

    def _reach(self, found: Sequence[listing.Listed]) -> Reach:
        old, new = self._remarks
        course, last = self._course, self._numbers[-1] if self._numbers else 0
        unreached = (
            []
            if course.has_ended
            else [f"what the program does after step {last}" + (course.stop and f", where {course.stop}")]
        )
        unreached += [
            *old.unreached,
            *(each for each in new.unreached if _without_place(each) not in map(_without_place, old.unreached)),
        ]
        if not course.has_ended and (old.idle or new.idle):
            unreached.append("the models and optimizers that took no step")
        if self._lacks_evaluations:
            unreached.append(_NO_EVALUATIONS)
        if self._ledger.doubts and not self._ledger.doubt:
            steps = ", ".join(str(each.first.number) for each in self._ledger.doubts)
            unreached.append(f"whether the gaps at step {steps} are rounding")
        if any(each.is_accepted and each.fault and _is_in_passes(each.fault) for each in found):
            unreached.append("other faults behind the accepted ones")
        return Reach(last, course.has_ended, self._skipped, new.evaluations, tuple(unreached), tuple(new.limits))

    def _pass_to_trace(self, fault: Fault) -> str | None:
        """What a call returns may have been worked out from the gradients, where no trace reaches. Its loss was not."""
        if fault.phase == RETURNED:
            old, new = map(sum, fault.first.losses)
            return None if math.isclose(old, new, rel_tol=self._ledger.rtol) else "forward"
        return fault.direction if fault.phase in (LOSS, GRADIENT) else None

    def _with_operations(self, report: TrainingReport, fault: Fault) -> TrainingReport:
        direction, first = self._pass_to_trace(fault), report.first_difference
        if direction is None or first is None:
            return report
        self._options.progress("Looking for the first operation that differs")
        try:
            traces = self._launcher.traced_operations(fault.first.index, self._plan)
        except Error as error:
            note = f"The operations could not be compared one by one. {str(error).splitlines()[-1]}"
            return dataclasses.replace(report, notes=(*report.notes, note))
        rtol = self._ledger.rtol
        old, new = (operations.with_targets(*pair, rtol) for pair in zip(traces, fault.first.losses))
        parting = operations.first_to_differ(old, new, direction, rtol)
        return report if parting is None else dataclasses.replace(report, _located=first.at(parting))

    def _measure_in_other_runs(self) -> None:
        entries, self._unmeasured = self._unmeasured, []
        last = 0
        for entry in entries:
            if by_nudges.is_plainly_different(entry.rows) and not self._options.accept:
                break
            if any(map(by_nudges.is_open, entry.rows)):
                last = entry.index
        spreads = by_nudges.from_other_runs(self._launcher, last) if last else []
        for entry in entries:
            measures = [spread.copy for spread in spreads[entry.index - 1 : entry.index]]
            rows = settled(entry.rows, ByNudges(measures), self._options)
            is_listed_beside = not measures and self._ledger.is_decided
            self._ledger.add(entry._replace(rows=_without_small_gaps(rows) if is_listed_beside else rows))

    def _all_notes(self) -> list[str]:
        old, new = self._remarks
        notes = [*self._ledger.notes, *self._notes, *(self._on_draws if self._ledger.is_decided else ())]
        notes += dict.fromkeys([*old.notes, *new.notes])
        idle = (
            {"either side": old.idle} if old.idle == new.idle else {"the old side": old.idle, "the new side": new.idle}
        )
        return notes + [f"On {side}, no step was taken by {'; '.join(names)}." for side, names in idle.items() if names]


def _without_place(text: str) -> str:
    return text.partition(" at ")[0]


def _is_in_passes(fault: Fault) -> bool:
    return any(row.phase in (LOSS, GRADIENT) for row in fault.rows.values())


def _without_small_gaps(rows: Sequence[Row]) -> list[Row]:
    small = {row.key for row in rows if by_nudges.is_open(row) and row.error <= _BEYOND_ROUNDING}
    return [row for row in rows if row.ok or row.key not in small]
