"""The new side: it is told each of the old side's steps beforehand, starts it from the same place, and compares."""

from __future__ import annotations

import dataclasses
from typing import Callable, Collection, Hashable, Iterable, Mapping

import numpy as np
from numpy import ndarray

from .._compare.checks.first_values import FirstValues
from .._compare.checks.shrinking import Shrinking
from .._compare.checks.steps import Checks
from .._compare.checks.tolerance import coarsest
from .._compare.pairing.by_signs import first_guess
from .._compare.records.evaluations import Evaluation
from .._compare.records.pairs import Pair, Plan
from .._compare.records.row import Row
from .._compare.records.sparse_rows import dense
from .._compare.records.steps import (
    EVALUATION,
    GRADIENT,
    INPUT,
    LOSS,
    MOVES,
    RETURNED,
    START,
    Facts,
    Gradient,
    Remarks,
    Setup,
    Step,
    StepResult,
    Tensor,
    Thinned,
    Weight,
)
from .._compare.stored import thinning
from .._values.names import listed
from . import nudging
from .intake import Intake
from .interludes import Interludes
from .marks import Marks
from .restarts import NewStarts
from .role import NO_STEP, Again, Role
from .watched import WatchedStep
from .watcher import Watcher


class Follower(Role):
    """`tell` hands an outcome to the caller, and returns the old side's next step: None if it took no more."""

    def __init__(self, watcher: Watcher, tell: Callable[[StepResult | None], Step | None], setup: Setup) -> None:
        self.last: WatchedStep | None = None
        self._watcher = watcher
        self._tell = tell
        self._setup = setup
        self._names: Mapping[str, str] | None = None  # None until the training begins
        self._adopt(setup.plan)
        self._checks = Checks(setup.rtol, setup.atol)
        self._first_values = FirstValues()
        self._marks = Marks(watcher.weights)
        self._intake = Intake(self._checks)
        self._interludes = Interludes(watcher, self._checks)
        self._shrinking = Shrinking()
        self._excused: dict[str, float] = {}  # the largest gap in each weight's updates that has passed
        self._has_seen_all = False
        self._unreached: list[str] = []
        self._step: Step | None = None  # the one to follow
        self._old_weights: dict[str, Weight] = {}
        self._own_weights: dict[str, Weight] = {}
        self._pairs: list[Pair] = []
        self._old: dict[str, ndarray] = {}  # the old side's weights before that step's own changes
        # Our weights that have no partner yet, each with what its initializer gave, if one did.
        self._waiting: dict[str, ndarray | None] = {}
        self._settings: set[str] = set()  # single numbers that each side keeps, until one of them gets a gradient
        self._trained: dict[str, ndarray] = {}  # those from the file, if the old side starts from one
        self._starts = NewStarts({})
        self._found: list[Row] = []
        self._first_rows: dict[str, Row] = {}
        self._is_spec = False
        self._told = 0, 0  # how many of our weights, and of the pairs, the caller knows

    def begin(self, names: Mapping[str, str], *, is_spec: bool) -> None:
        """A spec's weights are replaced in silence, as for one gradient. A program's may have been loaded wrongly."""
        self._names, self._is_spec = names, is_spec

    def take_plan(self, plan: Plan) -> None:
        """Pairs the weights in another way, between two steps."""
        self._adopt(plan)
        self._pairs, self._waiting = [], dict.fromkeys(self._own_weights)
        self._pair(is_in_step=False)
        self._give(self._compared_pairs(), self._old.__getitem__)

    def take_trained_weights(self) -> None:
        """Once the comparison is over."""
        self._give(self._compared_pairs(), self._trained.__getitem__)

    def _adopt(self, plan: Plan) -> None:
        self._plan = plan
        revised = [pair for pair in plan.pairs if next(iter(pair.old)) in plan.revised]
        self._watcher.draws.reordered = {key: list(pair.old) for pair in revised for key in pair.new}

    @property
    def step(self) -> Step:
        return self._step or NO_STEP

    def prepare(self) -> None:
        if self._step is None and self._names is not None:
            self._follow(self._tell(None))

    def _follow(self, step: Step | None) -> None:
        self._step = step = step or NO_STEP
        self._old_weights.update((weight.key, weight) for weight in step.weights)
        self._old.update(step.initial)
        self._starts = NewStarts(step.earlier_initial)
        self._trained.update(step.initial if self._setup.weights else {})
        self._watcher.raised_first.update(step.raised_first)
        self._watcher.draws.offer(step.draws)
        self._interludes.begin(step)
        self._pair(is_in_step=False)

    def take_in(self, made: list[Weight], is_initial: bool, is_in_step: bool) -> None:
        self._own_weights.update((weight.key, weight) for weight in made)
        keys = [weight.key for weight in made]
        self._waiting.update(self._watcher.weights.read(keys) if is_initial else dict.fromkeys(keys))
        if self._step is not None:
            self._pair(is_in_step)

    def _pair(self, is_in_step: bool) -> None:
        """Gives the old side's first values to each waiting weight that has a partner, or can get one now."""
        if not self._waiting:
            return
        self._pairs += self._further_pairs()
        ready = [pair for pair in self._pairs if not self._waiting.keys().isdisjoint(pair.new)]
        values = self._watcher.weights.read([key for pair in ready for key in pair.new])
        given = []
        for pair in (pair for pair in ready if values.keys() >= pair.new.keys()):
            waiting = {key: self._waiting.pop(key, None) for key in pair.new}
            first = {key: value for key, value in waiting.items() if value is not None}
            self._checks.allow_for_offsets(pair)
            is_trained = is_in_step and not self.step.gradients.keys().isdisjoint(pair.old)
            if not is_trained and all(
                not self._old_weights[key].layer and _is_a_setting(self._old[key]) for key in pair.old
            ):
                self._settings.update(pair.old)
            elif len(first) == len(pair.new) and not self._setup.own_weights:
                is_loaded = not all(np.array_equal(first[key], values[key]) for key in first)
                if not self._setup.weights and (is_in_step or not is_loaded):  # else the step's start compares it
                    self._compare_first_values(pair, first)
                if not is_loaded:
                    given.append(pair)
        self._give(given, self._to_start_from if is_in_step else self._first_value)
        differing = {each.key for each in self._first_values.mismatches}
        differing.update(key for key, row in self._first_rows.items() if not row.ok)
        if differing and not is_in_step:
            self._marks.put_on([pair for pair in given if not differing.isdisjoint(pair.old)])

    def _take_marks_off(self) -> dict[str, ndarray]:
        """First values that our program replaces before it uses them do not matter. Returns the weights that change."""
        loaded, restored = self._marks.take_off()
        self._first_values.after_step(loaded, ())
        for key in loaded:
            self._first_rows.pop(key, None)
        return restored

    def _first_value(self, key: str) -> ndarray:
        return self._starts.value_for(key, self._old[key])

    def _further_pairs(self) -> list[Pair]:
        """Those of the plan whose weights are all there now; without a plan, a first guess."""
        old, own, plan = self._old_weights, self._own_weights, self._plan.pairs
        if not plan:
            return first_guess(old.values(), own.values(), self._names or {}, self._pairs)
        paired = {key for pair in self._pairs for key in pair.new}
        unused = [pair for pair in plan if paired.isdisjoint(pair.new)]
        return [pair for pair in unused if old.keys() >= pair.old.keys() and own.keys() >= pair.new.keys()]

    def _compare_first_values(self, pair: Pair, first: Mapping[str, ndarray]) -> None:
        """A pair that a search has found could hide a wrong conversion, so values that nobody drew must be equal."""
        weights = [self._old_weights[key] for key in pair.old] + [self._own_weights[key] for key in pair.new]
        must_be_equal = not self._is_spec and not all(weight.is_drawn for weight in weights)
        # Other variables may be an optimizer's state that is kept by hand, and be paired by their shape alone.
        is_a_weight = pair.old.keys() == pair.new.keys() or any(each.layer or each.is_trainable for each in weights)
        is_judged = is_a_weight and not self._is_spec and not self._setup.nudge
        for key, value in pair.to_old(first).items():
            old = self._first_value(key)
            if must_be_equal and key in self._plan.revised:
                self._first_rows[key] = self._checks.update(START, key, np.zeros_like(value), old, value)
            elif is_judged:
                partners = [self._own_weights[each] for each in pair.new]
                self._first_values.compare(
                    self._old_weights[key], partners, old, value, self.step.number, self._checks.rtol
                )

    def _loaded_keys(self) -> Collection[str]:
        """The old weights whose first values were replaced after they had been compared."""
        return self.step.before

    def _at_start(self, key: str) -> ndarray:
        return self.step.before.get(key, self._old[key])

    def _to_start_from(self, key: str) -> ndarray:
        is_statistic = key in self.step.after and key not in self.step.gradients
        value = self._at_start(key)
        return (
            value
            if is_statistic or not self._setup.nudge
            else nudging.nudged_where_used(value, self._setup.nudge, self.step.gradients.get(key))
        )

    def _give(self, pairs: Iterable[Pair], old_value: Callable[[str], ndarray]) -> dict[str, ndarray]:
        """Writes our weights of these pairs, and returns them."""
        own: dict[str, ndarray] = {}
        for pair in pairs:
            self._marks.forget(pair.new)
            kept = self._watcher.weights.read(pair.new) if pair.is_summed else None
            own.update(pair.to_new({key: old_value(key) for key in pair.old}, kept))
        self._watcher.weights.write(own)
        return own

    def _compared_pairs(self) -> list[Pair]:
        return [pair for pair in self._pairs if self._settings.isdisjoint(pair.old)]

    def _as_old(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        pairs = [pair for pair in self._compared_pairs() if values.keys() >= pair.new.keys()]
        return {key: value for pair in pairs for key, value in pair.to_old(values).items()}

    def _as_old_gradients(self, gradients: Mapping[str, Gradient]) -> dict[str, Gradient]:
        """A part of a fused weight that has no gradient has one of zero."""
        crossed: dict[str, Gradient] = {}
        for pair in (pair for pair in self._compared_pairs() if not gradients.keys().isdisjoint(pair.new)):
            if pair.is_plain and list(pair.old.values()) == list(pair.new.values()):  # it may stay sparse
                crossed[next(iter(pair.old))] = gradients[next(iter(pair.new))]
            else:
                own = {key: dense(gradients.get(key, np.zeros(shape, np.float32))) for key, shape in pair.new.items()}
                crossed.update(pair.to_old(own, are_gradients=True))
        return crossed

    def _pairs_of(self, old_keys: Collection[str]) -> list[Pair]:
        return [pair for pair in self._pairs if any(key in old_keys for key in pair.old)]

    def start(self, values: dict[str, ndarray]) -> dict[str, ndarray]:
        step, unequal = self.step, set()
        values = {**values, **self._take_marks_off()}
        self._settings -= step.gradients.keys()
        is_silent = self._setup.nudge or (self._is_spec and step.number == 1 and not self._setup.own_weights)
        for key, own in self._as_old(values).items():
            # A rewrite may move a statistic before its tape opens. That is compared at the end of the step.
            is_early = key in step.after and key not in step.gradients and key not in step.before and step.number > 1
            if (self._setup.nudge or not np.array_equal(own, self._at_start(key))) and not is_early:
                unequal.add(key)
                if not is_silent:
                    self._found.append(self._start_row(key, own))
        return {**values, **self._give(self._pairs_of(unequal), self._to_start_from)}

    def _start_row(self, key: str, own: ndarray) -> Row:
        """The program may have saved this weight before we replaced it, and loaded that."""
        floor = self._excused.get(key, 0.0)
        return self._checks.update(START, key, self._old[key], self._at_start(key), own, floor)

    def feed(self, data: dict[str, ndarray], kind: str) -> dict[str, ndarray]:
        given = self._intake.feed(self.step, data, kind, self._watcher.order())
        self._watcher.draws.old_rows = self._intake.old_rows
        return given

    def preview(self, data: dict[str, ndarray]) -> dict[str, ndarray]:
        return self._intake.preview(self.step, data, self._watcher.order())

    def evaluated(self, evaluation: Evaluation, again: Again | None) -> dict[str, ndarray]:
        self._starts.evaluated()
        given = self._interludes.evaluated(evaluation, None if self._setup.nudge else again, self._has_other_data)
        if given:  # it has been compared, so the first values have been used
            self._take_marks_off()
        return given

    @property
    def _has_other_data(self) -> bool:
        order = self.step.facts.order
        return self._intake.is_unordered or bool(order and order.is_racy)

    def skips(self, call: Hashable, is_possible: bool) -> bool:
        return self._interludes.skips(is_possible)

    def may_skip(self, count: int) -> bool:
        return count <= self._interludes.to_skip

    def count_skipped(self, count: int) -> None:
        self._interludes.to_skip -= count

    def conclude(self, values: dict[str, ndarray]) -> None:
        step = self.step
        if not step.is_ending or self._interludes.to_skip:
            return
        values = {**values, **self._take_marks_off()}
        self._first_values.after_step(self._loaded_keys(), ())
        self._has_seen_all = not self._watcher.steps.skipped
        rows = [row for key, row in self._first_rows.items() if not row.ok and key not in step.before]
        for key, own in self._as_old(values).items():
            if not np.array_equal(own, self._at_start(key)):
                row = self._start_row(key, own)
                rows.append(dataclasses.replace(row, detail=f"at the end: {row.detail}"))
        averages = self._as_old(self._watcher.averages(values))
        for key in step.averages.keys() & averages.keys():
            row = self._checks.values(EVALUATION, f"average/{key}", step.averages[key], averages[key])
            is_excused = not row.ok and row.gap <= self._excused.get(key, 0.0)
            rows.append(dataclasses.replace(row, status="within noise", detail="as its weight") if is_excused else row)
        if step.averages.keys() != averages.keys():
            self._unreached.append("averaged weights that only one side keeps")
        rows += self._shrinking.judged(self._interludes.rows(self._has_other_data))
        facts = Facts() if self.last is None else self._watcher.facts_of(self.last)
        self._tell(StepResult("", [], rows, facts, {}, [], [], [], [], [], is_ending=True))

    def goes_on_with(self, keys: Collection[str]) -> bool:
        updated = self.step.gradients.keys() & self.step.after.keys()
        return any(key in keys for pair in self._pairs_of(updated) for key in pair.new)

    def ends_with_update(self) -> bool:
        return bool(self.step.facts.optimizers)

    def finish(self, watched: WatchedStep) -> list[ndarray] | None:
        returned, result = self._compared(watched)
        watched.before, watched.after = {}, {}  # so that they are not held while the old side takes its step
        self.last = watched
        self._follow(self._tell(result))
        return returned

    def _compared(self, watched: WatchedStep) -> tuple[list[ndarray] | None, StepResult]:
        """Also takes on the old side's weights from after the step."""
        step = self.step
        draws, self._watcher.draws.old_rows = self._watcher.draws.taken(), None
        facts = self._watcher.facts_of(watched)
        self._checks.precision = coarsest(facts.precision, step.facts.precision)
        after = self._as_old(watched.after)
        returned, compared = self._returned(watched)
        # First values that the old program replaces before it uses them do not matter.
        rows = [row for key, row in self._first_rows.items() if not row.ok and key not in step.before]
        results = self._shrinking.judged(compared or self._losses_and_gradients(watched))
        in_data, has_old_data = self._intake.rows(step, watched.data, results, facts.order)
        rows += [
            *self._found,
            *in_data,
            *results,
            *self._updates(after),
            *self._lone(watched),
            *self._shrinking.judged(self._interludes.rows(self._has_other_data)),
        ]
        self._old.update(step.before)
        self._old.update({key: thinning.weight_after(self._old[key], value) for key, value in step.after.items()})
        unequal = {key for key, own in after.items() if not np.array_equal(own, self._old[key])}
        self._give(self._pairs_of(unequal), self._old.__getitem__)
        self._found, self._first_rows = [], {}
        self._first_values.after_step(self._loaded_keys(), step.gradients)
        failing = self._pairs_of({row.key for row in rows if not row.ok and row.key in after})
        partners = {key: self._own_weights[next(iter(pair.new))] for pair in failing for key in pair.old}
        weights, pairs = list(self._own_weights.values())[self._told[0] :], self._pairs[self._told[1] :]
        self._told = len(self._own_weights), len(self._pairs)
        result = StepResult(
            watched.line,
            watched.losses,
            rows,
            facts,
            partners,
            draws,
            weights,
            list(watched.gradients),
            pairs,
            watched.operations,
            can_skip=self._interludes.can_skip,
            is_lost=self._interludes.to_skip > 0,
            has_old_data=has_old_data,
        )
        return returned, result

    def _returned(self, watched: WatchedStep) -> tuple[list[ndarray] | None, list[Row]]:
        """The program gets the old side's results, so that it goes on from the same place."""
        if watched.returned is None or self.step.returned is None:
            return watched.returned, []
        returned, free, rows = list(watched.returned), list(range(len(watched.returned))), []
        for at, old in enumerate(self.step.returned):
            partner = next((each for each in free if returned[each].size == old.size), None)
            if partner is None:
                detail = f"the new side returns nothing of shape {old.shape}"
                if old.size > 1:
                    rows.append(Row(f"output {at}", "missing", detail=detail, phase=RETURNED))
                continue
            free.remove(partner)
            rows.append(self._checks.values(RETURNED, f"output {at}", old, returned[partner]))
            returned[partner] = old.reshape(returned[partner].shape).astype(returned[partner].dtype)
        return returned, rows

    def _losses_and_gradients(self, watched: WatchedStep) -> list[Row]:
        step, gradients, rows = self.step, watched.gradients, []
        if step.losses and len(step.losses) == len(watched.losses):
            rows.append(self._checks.values(LOSS, LOSS, np.array(step.losses), np.array(watched.losses)))
        crossed = self._as_old_gradients(gradients)
        pairs = {key: (step.gradients[key], gradient) for key, gradient in crossed.items() if key in step.gradients}
        for key, gradient in gradients.items():
            old = step.gradients.get(key)
            if key.startswith(INPUT) and old is not None and not isinstance(old, Thinned) and old.size == gradient.size:
                pairs[key] = old, gradient
        if not step.after:  # else the updates show whether a gradient that one side lacks matters
            lacking = [key for key, each in step.gradients.items() if key not in pairs and _is_not_zero(each)]
            rows += [Row(key, "missing", detail="only the old side takes it", phase=GRADIENT) for key in lacking]
        return rows + self._checks.gradients(pairs)

    def _updates(self, after: Mapping[str, ndarray]) -> list[Row]:
        moved = [
            key for key, own in after.items() if key in self.step.after or not np.array_equal(own, self._at_start(key))
        ]
        triples = {
            key: (self._at_start(key), self.step.after.get(key, self._at_start(key)), after[key]) for key in moved
        }
        layers = {key: self._old_weights[key].holder for key in moved}
        rows = self._checks.updates(triples, layers)
        self._excused.update({row.key: max(row.gap, self._excused.get(row.key, 0.0)) for row in rows if row.ok})
        return rows

    def _lone(self, watched: WatchedStep) -> list[Row]:
        """A variable outside any layer that moves without a gradient may be an optimizer's state, kept by hand."""
        olds, gradients = (
            [weight for weight in self._lone_old_weights() if weight.key in self.step.after],
            watched.gradients,
        )
        news = [self._own_weights[key] for key in self._waiting if self._moves(key, watched)]
        return [
            Row(each.key, "missing", detail=f"the {other} side has no such weight of shape {each.shape}", phase=MOVES)
            for lone, with_gradient, other in ((olds, self.step.gradients, "new"), (news, gradients, "old"))
            for each in lone
            if each.layer or each.key in with_gradient
        ]

    def _moves(self, key: str, watched: WatchedStep) -> bool:
        return key in watched.before and bool((watched.before[key] != watched.after[key]).any())

    def _lone_old_weights(self) -> list[Weight]:
        paired = {key for pair in self._pairs for key in pair.old}
        return [weight for key, weight in self._old_weights.items() if key not in paired]

    def remarks(self, of_watcher: Remarks) -> Remarks:
        mismatches = [
            *self._first_values.mismatches,
            *self._watcher.draws.mismatches.values(),
            *self._intake.mismatches(self._has_seen_all),
            *self._checks.mismatches(),
            *self._interludes.mismatches(self._has_seen_all),
        ]
        return dataclasses.replace(
            of_watcher,
            notes=[*self._notes(), *of_watcher.notes],
            mismatches=mismatches,
            unreached=[
                *of_watcher.unreached,
                *self._intake.unreached(),
                *self._interludes.unreached(),
                *self._unreached,
            ],
            limits=self._intake.limits(),
            evaluations=self._interludes.evaluations.compared,
        )

    def _notes(self) -> list[str]:
        notes = [*self._intake.notes(), *self._interludes.notes()]
        lone = {"old": self._lone_old_weights(), "new": [self._own_weights[key] for key in self._waiting]}
        for side, weights in lone.items():
            keys = [each.key for each in weights if each.layer or (each.is_trainable and each.shape)]
            if keys:
                notes.append(f"Only the {side} side has made {listed(keys)}, which were not compared.")
        return notes


def _is_a_setting(value: ndarray) -> bool:
    """A number that someone typed, such as a rate."""
    return value.size == 1 and value.dtype.type(f"{value.item():.4g}") == value.item()


def _is_not_zero(gradient: Tensor) -> bool:
    return isinstance(gradient, Thinned) or bool(gradient.any())
