"""Takes two sides through their training once, a step at a time."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

from ...errors import Error, ModelError
from ..causes import measurements
from ..causes.step_evidence import StepSide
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
    Step,
    StepResult,
    Thinned,
)
from ..report.public import Report
from ..report.scope import Models
from ..report.training import TrainingReport
from ..rounding import by_nudges, settled
from ..rounding.by_nudges import ByNudges
from ..sides import ENTRIES_PER_TENSOR, Launcher, NewRun, OldRun
from .faults import Entry
from .outcome import Outcome
from .repeats import Repeats

_BEYOND_ROUNDING = 0.01  # an error that is listed beside another difference without a measurement


class Lockstep:
    def __init__(self, launcher: Launcher, plan: Plan, steps: int | None, may_replan: bool = True) -> None:
        """Without `steps`, the program is followed to its end."""
        self._found = found = Outcome(launcher, plan, Course(steps, launcher.options.progress))
        self.survey, self._course, self._ledger = found.survey, found.course, found.ledger
        self._launcher = launcher
        self._options = launcher.options
        self._may_replan = may_replan
        self._repeats = Repeats()
        self._unmeasured: list[Entry] = []  # from the first step whose rounding takes other runs to measure
        self._is_racy = False
        self.better_plan: Plan | None = None  # that a port has found, whereupon the run was broken off
        self.doubted: list[str] = []  # the old keys whose pairs in a port are a guess
        self._kept_at = 0  # the first step whose loss or gradients differ

    @property
    def agrees(self) -> bool:
        return not (self._ledger.is_decided or self._ledger.doubt or self._unmeasured)

    def take(self) -> None:
        with self._launcher.both_sides(self._found.plan) as (old, new):
            if all(self._follow(old, new, step) for step in self._course.along(old)):
                is_unseen = self._course.has_ended and self._found.lacks_evaluations  # such a recording holds no ending
                result = new.follow(None) if is_unseen else None
                if result is not None:
                    self._enter_lone(old, "old", result.line)
            if self.better_plan is not None:
                return
            self._found.remarks = [old.remarks(), new.remarks()]
            self._found.last_step = (
                self._found.remarks[0].steps if old.has_ended or self._course.has_ended else math.inf
            )
            if self._options.wants_weights:
                self._found.weights = new.trained_weights()
            if self._kept_at:
                self._found.in_models = self._compare_models(old, new)

    def _follow(self, old: OldRun, new: NewRun, step: Step) -> bool:
        """False if the sides can go no further together."""
        try:
            result = new.follow(step)
        except ModelError as error:
            if self.agrees or len(self._found.numbers) < EXACT_STEPS:
                raise
            self._found.notes.append(str(error))
            self._enter_lone(new, "new", "", "fails")
            return False
        if result is not None and step.facts.pytorch and not (result.facts.pytorch or result.is_ending):
            raise ModelError("Only the new side can be a port to PyTorch. Swap the sides.")
        if result is not None and result.is_lost:
            if result.can_skip and any(not each.steps for each in result.facts.optimizers):
                detail = "the new side turns to another optimizer, while the old side goes on"
                row = Row("the program", "missing", detail=detail, phase=MOVES)
                self._enter(Entry(step.number, new.remarks().steps, result.line, [row]))
            self._course.has_ended = False
            self._course.stop = "the old side's repeated steps were skipped, and the new side's cannot be"
            return False
        if result is None or result.is_ending != step.is_ending:
            self._enter_lone(*((old, "old", result.line) if result else (new, "new", step.line)))
            return False
        self._found.skipped += step.skipped
        has_parted = (
            step.after and step.gradients and result.trained and not any(row.phase == GRADIENT for row in result.rows)
        )
        if has_parted and step.number > EXACT_STEPS:  # as where only one side has stopped early
            row = Row(
                "the program", "missing", detail=f"the old side trains another model, at {step.line}", phase=MOVES
            )
            rows = [row, *(each for each in result.rows if each.phase == EVALUATION)]
            self._enter(Entry(step.number, step.number + self._found.skipped, result.line, rows))
            return False
        self.survey.add(step, result)
        if step.is_ending:
            self._repeats.keep(step, result.rows)
            self._enter(
                Entry(step.number, step.number - 1 + self._found.skipped, "", result.rows, at_the_end=result.facts)
            )
        else:
            self._compare(old, new, step, result)
        return self.better_plan is None

    def _enter_lone(self, run: OldRun | NewRun, side: str, line: str, verb: str = "ends") -> None:
        number = run.remarks().steps or len(self._found.numbers)
        detail = f"the {side} side {verb} after {number} steps, and the other goes on"
        row = Row("the program", "missing", detail=detail, phase=MOVES)
        self._course.has_ended = False
        self._enter(Entry(len(self._found.numbers) + 1, number + 1, line, [row]))

    def _compare(self, old: OldRun, new: NewRun, step: Step, result: StepResult) -> None:
        self._found.numbers.append(step.number + self._found.skipped)
        self._found.is_thinned |= any(isinstance(tensor, Thinned) for tensor in step.after.values())
        self._found.lacks_evaluations |= step.evaluations is None
        self._is_racy |= bool(step.facts.order and step.facts.order.is_racy)
        rows, measures = result.rows, old.measures(step)
        if all(row.phase in (DATA, EVALUATION) for row in rows):
            rows = [*rows, Row("the step", "missing", detail="the sides have no result in common", phase=MOVES)]
        old_side = StepSide(step.facts, self.survey.old, step.draws, bool(step.counter_is_raised_first))
        sides = old_side, StepSide(result.facts, result.partners, result.draws)
        losses, trained = (step.losses, result.losses), frozenset(step.gradients)
        entry = Entry(
            step.number, self._found.numbers[-1], result.line, rows, losses, sides, trained, result.has_old_data
        )
        is_news = not self._ledger.faults.knows(entry, [row for row in rows if not row.ok])
        if is_news:
            rows = settled(rows, ByNudges(measures), self._options)
        if is_news and not self._launcher.is_recorded:
            self._repeats.keep(step, rows)
        failing = [row for row in rows if not row.ok and not by_nudges.is_noise_sized(row, rows)]
        differs = any(row.phase in (LOSS, GRADIENT) and row.status != "unresolved" for row in failing)
        is_lone = any(row.phase == MOVES and row.status == "missing" for row in failing)
        if result.facts.pytorch and is_news and (differs or is_lone):
            entry = self._inquired(entry._replace(rows=rows), new)
            rows = entry.rows
        if not self._kept_at and differs:
            self._kept_at = step.number
            self._found.on_draws = measurements.unequal_draws(step.draws, result.draws, entry.number)
            old.keep_model(step.number)
            new.keep_model(step.number)
        is_open = is_news and any(map(by_nudges.is_open, rows)) and not by_nudges.is_plainly_different(rows)
        if not is_open or measures or self._options.atol is not None:
            self._enter(entry._replace(rows=rows))
        elif self._ledger.is_decided and not self._options.accept:  # that is not worth three more runs
            self._enter(entry._replace(rows=_without_small_gaps(rows)))
        else:
            self._unmeasured.append(entry._replace(rows=rows))

    def _inquired(self, entry: Entry, port: NewRun) -> Entry:
        self._options.progress("Taking the port's step again, to see why it differs")
        inquiry = port.inquire()
        self.better_plan = inquiry.plan if self._may_replan else None
        self.doubted += inquiry.doubted if inquiry.plan is None else entry.trained
        assert entry.sides is not None
        old, new = entry.sides
        new = new._replace(facts=dataclasses.replace(new.facts, clues=[*inquiry.clues, *new.facts.clues]))
        return entry._replace(
            rows=[*inquiry.data, *entry.rows],
            sides=(old, new),
            has_old_data=entry.has_old_data and not inquiry.data,
            is_explained=inquiry.is_explained,
        )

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
            self._found.notes.append(f"The layers could not be compared one by one. {error}")
            return None

    def report(self, name: str) -> TrainingReport:
        """It may run the old side again. `name` says what was compared."""
        if self._launcher.is_recorded:
            return self._found.report(name, "")
        self._measure_in_other_runs()
        return self._found.report(
            name, "" if self.agrees or self._is_racy else self._repeats.first_lapse(self._launcher)
        )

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


def _without_small_gaps(rows: Sequence[Row]) -> list[Row]:
    small = {row.key for row in rows if by_nudges.is_open(row) and row.error <= _BEYOND_ROUNDING}
    return [row for row in rows if row.ok or row.key not in small]
