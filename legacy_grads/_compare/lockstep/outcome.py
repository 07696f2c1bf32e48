"""What one run of two sides has shown, and the report that is made of it."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

from ..._changes import ports
from ...errors import Error
from ..causes.in_ports import causes_of_mismatches
from ..checks import operations, schedules
from ..course import Course
from ..records.pairs import Plan
from ..records.row import Row
from ..records.steps import (
    BEYOND_CONVERSION,
    EXACT_STEPS,
    GRADIENT,
    LOSS,
    MOVES,
    RETURNED,
    SCHEDULE,
    UPDATE,
    Mismatch,
    Remarks,
)
from ..report.contents import Difference, Reach, Scope
from ..report.public import Report
from ..report.training import TrainingReport
from ..rounding.by_nudges import ByNudges
from ..sides import Launcher
from . import listing
from .faults import Fault
from .ledger import Ledger
from .search import Survey

_NO_REPEAT = (
    "The old side does not repeat itself, so nothing can be compared with it. {} Look for data that depends on the "
    "clock or on the order of files, and updates in one Session.run that read what another writes."
)
_NO_EVALUATIONS = "evaluations and the weights at the end, which a recording of this version lacks"


@dataclasses.dataclass
class Outcome:
    launcher: Launcher
    plan: Plan
    course: Course
    survey: Survey = dataclasses.field(default_factory=Survey)
    ledger: Ledger = dataclasses.field(default_factory=Ledger)
    numbers: list[int] = dataclasses.field(default_factory=list)  # the program's own, for each step that was compared
    skipped: int = 0
    last_step: float = math.inf  # of the old program, where that is known
    notes: list[str] = dataclasses.field(default_factory=list)
    on_draws: Sequence[str] = ()  # notes that matter only if the sides differ
    is_thinned: bool = False
    lacks_evaluations: bool = False
    remarks: Sequence[Remarks] = ()  # of the old side and the new
    weights: bytes = b""  # as in `Options.wants_weights`
    in_models: Report | None = None  # of the first step whose loss or gradients differ, layer by layer

    def report(self, name: str, lapse: str) -> TrainingReport:
        """`name` says what was compared. `lapse` says where a second run of the old side parted from the first."""
        launcher, ledger = self.launcher, self.ledger
        found = listing.accepting(self._listed(), self.launcher.options.accept)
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
        lacks_update = not located and self.course.awaits_update and not self.course.has_ended
        lacks_update &= any(remarks.idle for remarks in self.remarks)
        if lacks_update:
            rows["the update"] = Row("the update", "unresolved", detail="none falls in these steps", phase=MOVES)
            located = Difference("the update", "update").in_step(self.numbers[-1], "")
        in_models = self.in_models if self._layered(ledger.faults.all()) and not lapse else None
        has_other_layers = in_models is None or any(row.status == "other shape" for row in in_models.forward)
        causes = [
            *(in_models.causes if in_models is not None else ()),
            *(each for fault in ledger.faults.all() for each in fault.causes.values()),
            *causes_of_mismatches(self._mismatches()),
        ]
        report = TrainingReport(
            old=self.remarks[0].runtime,
            new=self.remarks[1].runtime,
            rows=tuple(rows.values()),
            notes=(*launcher.notes, *self._all_notes(), *(in_models._layer_notes if in_models is not None else ())),
            causes=tuple({cause.id: cause for cause in causes[::-1]}.values())[::-1],
            forward=() if in_models is None or has_other_layers else in_models.forward,
            backward=() if in_models is None or has_other_layers else in_models.backward,
            differences=() if lapse else tuple(entry for each in found for entry in each.entries),
            _located=located,
            _scope=Scope(name, limits=("large tensors by a sample and by sums",) if self.is_thinned else ()),
            _advice=advice,
            _steps=tuple(ledger.figures),
            _reach=self._reach(found),
            _rtol=ledger.rtol,
            _old_version=ledger.old_version,
            _repeats=not lapse,
            _lacks_layers=launcher.is_recorded and self.in_models is None,
            _lacks_update=lacks_update,
            _weights=self.weights,
            _remarks=tuple(self.remarks),
        )
        fault = left[0].fault if left else None
        if (
            fault is None
            or lapse
            or launcher.is_recorded
            or self._layered([fault])
            or (fault.in_port and fault.first.is_explained)
        ):
            return report
        return self._with_operations(report, fault)

    def _place_of(self, fault: Fault) -> Difference:
        return listing.place_of(fault, self._layers())

    def _layers(self) -> dict[str, str]:
        return {key: weight.layer for key, weight in self.survey.old.items()}

    def _layered(self, faults: Sequence[Fault]) -> Fault | None:
        """The one whose model was compared layer by layer, if that showed a difference."""
        if self.in_models is None or self.in_models.verdict != "different":
            return None
        first = next((each for each in self.ledger.faults.all() if _is_in_passes(each)), None)
        return first if any(each is first for each in faults) else None

    def _mismatches(self) -> list[Mismatch]:
        """A port's evaluation differs anyway if its forward pass does."""
        is_forward = any(fault.direction == "forward" for fault in self.ledger.faults.all())
        return [each for each in self.remarks[1].mismatches if not (is_forward and each.cause == ports.MISSING_EVAL.id)]

    def _listed(self) -> list[listing.Listed]:
        found, faults = [], self.ledger.faults.all()
        for fault in faults:
            place, in_model = self._place_of(fault), self.in_models if self._layered([fault]) else None
            in_layer = in_model.first_difference if in_model is not None else None
            is_comparable = in_model is not None and not any(row.status == "other shape" for row in in_model.forward)
            if in_layer is not None and is_comparable and place.direction in ("forward", "backward"):
                place = in_layer.in_step(fault.first.number, fault.first.line)
            found.append(listing.of_fault(fault, place, self._layers(), in_model))
        found = listing.without_explained_settings(found)
        old, new = self.remarks
        has_other_updates = any(row.phase == UPDATE for fault in faults for row in fault.rows.values())
        mismatches = [each for each in self._mismatches() if each.direction != UPDATE or not has_other_updates]
        found += listing.of_mismatches(mismatches, self.numbers)
        if self.course.is_whole and not has_other_updates and all(each.direction != UPDATE for each in mismatches):
            for step, row in schedules.other_rates(
                old.schedules, new.schedules, min(EXACT_STEPS, len(self.numbers)), self.last_step
            ):
                found.append(listing.of_row(row, step, SCHEDULE, row.detail))
        return found

    def _reach(self, found: Sequence[listing.Listed]) -> Reach:
        old, new = self.remarks
        course, last = self.course, self.numbers[-1] if self.numbers else 0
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
        if self.lacks_evaluations:
            unreached.append(_NO_EVALUATIONS)
        if self.ledger.doubts and not self.ledger.doubt:
            steps = ", ".join(str(each.first.number) for each in self.ledger.doubts)
            unreached.append(f"whether the gaps at step {steps} are rounding")
        if any(each.is_accepted and each.fault and _is_in_passes(each.fault) for each in found):
            unreached.append("other faults behind the accepted ones")
        limits = list(new.limits)
        if old.is_python2:
            limits.append(f"The old side ran on Python 3, so this does not cover {BEYOND_CONVERSION}.")
        return Reach(last, course.has_ended, self.skipped, new.evaluations, tuple(unreached), tuple(limits))

    def _pass_to_trace(self, fault: Fault) -> str | None:
        """What a call returns may have been worked out from the gradients, where no trace reaches. Its loss was not."""
        if fault.phase == RETURNED:
            old, new = map(sum, fault.first.losses)
            return None if math.isclose(old, new, rel_tol=self.ledger.rtol) else "forward"
        return fault.direction if fault.phase in (LOSS, GRADIENT) else None

    def _with_operations(self, report: TrainingReport, fault: Fault) -> TrainingReport:
        direction, first = self._pass_to_trace(fault), report.first_difference
        if direction is None or first is None:
            return report
        self.launcher.options.progress("Looking for the first operation that differs")
        try:
            traces = self.launcher.traced_operations(fault.first.index, self.plan)
        except Error as error:
            note = f"The operations could not be compared one by one. {str(error).splitlines()[-1]}"
            return dataclasses.replace(report, notes=(*report.notes, note))
        rtol = self.ledger.rtol
        old, new = (operations.with_targets(*pair, rtol) for pair in zip(traces, fault.first.losses))
        parting = operations.first_to_differ(old, new, direction, rtol)
        return report if parting is None else dataclasses.replace(report, _located=first.at(parting))

    def _all_notes(self) -> list[str]:
        old, new = self.remarks
        notes = [*self.ledger.notes, *self.notes, *(self.on_draws if self.ledger.is_decided else ())]
        notes += dict.fromkeys([*old.notes, *new.notes])
        idle = (
            {"either side": old.idle} if old.idle == new.idle else {"the old side": old.idle, "the new side": new.idle}
        )
        return notes + [f"On {side}, no step was taken by {'; '.join(names)}." for side, names in idle.items() if names]


def _without_place(text: str) -> str:
    return text.partition(" at ")[0]


def _is_in_passes(fault: Fault) -> bool:
    return any(row.phase in (LOSS, GRADIENT) for row in fault.rows.values())
