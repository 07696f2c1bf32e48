"""The new side: it is told each of the old side's steps beforehand, starts it from the same place, and compares."""

from __future__ import annotations

from typing import Callable, Collection, Mapping

import numpy as np
from numpy import ndarray

from .._compare.checks import batches
from .._compare.checks.first_values import FirstValues
from .._compare.checks.steps import Checks
from .._compare.checks.tolerance import coarsest
from .._compare.pairing.programs import Pairing, as_gradient, as_weight
from .._compare.records.row import Row
from .._compare.records.steps import (
    DATA,
    GRADIENT,
    INPUT,
    LOSS,
    MOVES,
    RETURNED,
    START,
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
from .steps import Role, WatchedStep
from .watcher import Watcher

_NO_STEP = Step(0)


class Follower(Role):
    """`tell` hands an outcome to the caller, and returns the old side's next step: None if it took no more."""

    def __init__(self, watcher: Watcher, tell: Callable[[StepResult | None], Step | None], setup: Setup) -> None:
        self.last: WatchedStep | None = None
        self._watcher = watcher
        self._tell = tell
        self._setup = setup
        self._pairing: Pairing | None = None
        self._checks = Checks(setup.rtol, setup.atol)
        self._first_values = FirstValues()
        self._own: dict[str, Weight] = {}
        self._step: Step | None = None  # the one to follow
        self._old: dict[str, ndarray] = {}  # the old side's weights before that step's own changes
        # Our weights that have no partner yet, each with what its initializer gave, if one did.
        self._waiting: dict[str, ndarray | None] = {}
        self._settings: set[str] = set()  # single numbers that each side keeps, until one of them gets a gradient
        self._found: list[Row] = []
        self._is_spec = False

    def begin(self, names: Mapping[str, str], *, is_spec: bool) -> None:
        """A spec's weights are replaced in silence, as for one gradient. A program's may have been loaded wrongly."""
        self._pairing, self._is_spec = Pairing(names), is_spec

    @property
    def pairing(self) -> Pairing:
        assert self._pairing is not None
        return self._pairing

    @property
    def step(self) -> Step:
        return self._step or _NO_STEP

    def prepare(self) -> None:
        if self._step is None and self._pairing is not None:
            self._follow(self._tell(None))

    def _follow(self, step: Step | None) -> None:
        self._step = step = step or _NO_STEP
        self.pairing.old.update((each.key, each) for each in step.weights)
        self._old.update(step.initial)
        self._watcher.raised_first.update(step.raised_first)
        self._watcher.draws.offer(step.draws)
        self._pair(is_in_step=False)

    def take_in(self, made: list[Weight], is_initial: bool, is_in_step: bool) -> None:
        self._own.update((weight.key, weight) for weight in made)
        keys = [weight.key for weight in made]
        self._waiting.update(self._watcher.weights.read(keys) if is_initial else dict.fromkeys(keys))
        if self._step is not None:
            self._pair(is_in_step)

    def _pair(self, is_in_step: bool) -> None:
        variables, pairing = self._watcher.weights, self.pairing
        keys = {own: pairing.old_keys.get(own) or pairing.pair(self._own[own]) for own in self._waiting}
        paired = {own: key for own, key in keys.items() if key is not None}
        given = {}
        for own, value in variables.read(paired).items():
            key, first = paired[own], self._waiting.pop(own)
            if not pairing.old[key].layer and _is_a_setting(self._old[key]):
                self._settings.add(key)
            elif first is not None and not self._setup.own_weights:
                self._first_values.compare(key, self._old[key], as_weight(first, self._old[key].shape))
                if np.array_equal(first, value):  # else the program has loaded it meanwhile
                    given[key] = self._to_start_from(key) if is_in_step else self._old[key]
        self._give(given)

    def _at_start(self, key: str) -> ndarray:
        return self.step.before.get(key, self._old[key])

    def _to_start_from(self, key: str) -> ndarray:
        is_statistic = key in self.step.after and key not in self.step.gradients
        value = self._at_start(key)
        return nudging.nudged(value, self._setup.nudge) if self._setup.nudge and not is_statistic else value

    def _give(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        """Takes the old side's keys and shapes, and returns ours."""
        partners = self.pairing.partners
        own = {partners[key].key: as_weight(value, partners[key].shape) for key, value in values.items()}
        self._watcher.weights.write(own)
        return own

    def _as_old(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        """Those of our weights that are compared."""
        return {
            key: as_weight(values[own.key], self.pairing.old[key].shape)
            for key, own in self.pairing.partners.items()
            if own.key in values and key not in self._settings
        }

    def start(self, values: dict[str, ndarray]) -> dict[str, ndarray]:
        step, given = self.step, {}
        self._settings -= step.gradients.keys()
        is_silent = self._setup.nudge or (self._is_spec and step.number == 1 and not self._setup.own_weights)
        for key, own in self._as_old(values).items():
            # A rewrite may move a statistic before its tape opens. That is compared at the end of the step.
            is_early = key in step.after and key not in step.gradients and key not in step.before and step.number > 1
            if (self._setup.nudge or not np.array_equal(own, self._at_start(key))) and not is_early:
                given[key] = self._to_start_from(key)
                if not is_silent:
                    self._found.append(self._checks.update(START, key, self._old[key], given[key], own))
        return {**values, **self._give(given)}

    def feed(self, data: dict[str, ndarray], kind: str) -> dict[str, ndarray]:
        given, checks = batches.with_old_data(self.step, data, kind, self._checks)
        self._found += checks
        return given

    def goes_on_with(self, keys: Collection[str]) -> bool:
        return any(
            self.pairing.old_keys.get(key) in self.step.gradients.keys() & self.step.after.keys() for key in keys
        )

    def finish(self, watched: WatchedStep) -> list[ndarray] | None:
        self.last, step = watched, self.step
        draws = self._watcher.draws.taken()
        facts = self._watcher.facts_of(watched)
        self._checks.precision = coarsest(facts.precision, step.facts.precision)
        after = self._as_old(watched.after)
        returned, compared = self._returned(watched)
        checks = [
            *self._found,
            *(compared or self._losses_and_gradients(watched)),
            *self._updates(after),
            *self._lone(watched),
        ]
        if any(each.phase in (LOSS, RETURNED) and not each.ok for each in checks):
            known = {each.key for each in checks if each.phase == DATA}
            checks += [each for each in batches.suspects(step, watched.data, self._checks) if each.key not in known]
        self._old.update(step.before)
        self._old.update({key: thinning.weight_after(self._old[key], each) for key, each in step.after.items()})
        self._give({key: self._old[key] for key, own in after.items() if not np.array_equal(own, self._old[key])})
        self._found = []
        partners = {each.key: self.pairing.partners[each.key] for each in checks if not each.ok and each.key in after}
        self._follow(self._tell(StepResult(watched.line, watched.losses, checks, facts, partners, draws)))
        return returned

    def _returned(self, watched: WatchedStep) -> tuple[list[ndarray] | None, list[Row]]:
        """The program gets the old side's results, so that it goes on from the same place."""
        if watched.returned is None or self.step.returned is None:
            return watched.returned, []
        returned, free, checks = list(watched.returned), list(range(len(watched.returned))), []
        for at, old in enumerate(self.step.returned):
            partner = next((each for each in free if returned[each].size == old.size), None)
            if partner is None:
                detail = f"the new side returns nothing of shape {old.shape}"
                if old.size > 1:
                    checks.append(Row(f"output {at}", "missing", detail=detail, phase=RETURNED))
                continue
            free.remove(partner)
            checks.append(self._checks.values(RETURNED, f"output {at}", old, returned[partner]))
            returned[partner] = old.reshape(returned[partner].shape).astype(returned[partner].dtype)
        return returned, checks

    def _losses_and_gradients(self, watched: WatchedStep) -> list[Row]:
        step, pairing, checks = self.step, self.pairing, []
        if step.losses and len(step.losses) == len(watched.losses):
            checks.append(self._checks.values(LOSS, LOSS, np.array(step.losses), np.array(watched.losses)))
        pairs: dict[str, tuple[Tensor, ndarray]] = {}
        for own, gradient in watched.gradients.items():
            key = own if own.startswith(INPUT) else pairing.old_keys.get(own, "")
            old = step.gradients.get(key)
            if key in pairing.old and old is not None:
                pairs[key] = old, as_gradient(gradient, pairing.old[key].shape)
            elif old is not None and not isinstance(old, Thinned) and old.size == gradient.size:
                pairs[key] = old, gradient
        if not step.after:  # else the updates show whether a gradient that one side lacks matters
            lacking = [key for key, each in step.gradients.items() if key not in pairs and _is_not_zero(each)]
            checks += [Row(key, "missing", detail="only the old side takes it", phase=GRADIENT) for key in lacking]
        return checks + self._checks.gradients(pairs)

    def _updates(self, after: Mapping[str, ndarray]) -> list[Row]:
        moved = [
            key for key, own in after.items() if key in self.step.after or not np.array_equal(own, self._at_start(key))
        ]
        triples = {
            key: (self._at_start(key), self.step.after.get(key, self._at_start(key)), after[key]) for key in moved
        }
        layers = {key: self.pairing.old[key].layer or key.rpartition("/")[0] for key in moved}
        return self._checks.updates(triples, layers)

    def _lone(self, watched: WatchedStep) -> list[Row]:
        """A variable outside any layer that moves without a gradient may be an optimizer's state, kept by hand."""
        pairing, gradients = self.pairing, watched.gradients
        olds = [pairing.old[key] for key in self.step.after if key not in pairing.partners]
        moved = [
            key for key in self._waiting if key in watched.before and (watched.before[key] != watched.after[key]).any()
        ]
        news = [self._own[key] for key in moved]
        return [
            Row(each.key, "missing", detail=f"the {other} side has no such weight of shape {each.shape}", phase=MOVES)
            for lone, with_gradient, other in ((olds, self.step.gradients, "new"), (news, gradients, "old"))
            for each in lone
            if each.layer or each.key in with_gradient
        ]

    def notes(self) -> list[str]:
        pairing, notes = self.pairing, self._first_values.notes()
        if pairing.by_order:
            pairs = [f"{key}={pairing.partners[key].key}" for key in pairing.by_order]
            notes.append(
                f"These were paired by their order and shape alone: {listed(pairs, 4)}. --map pairs them otherwise."
            )
        lone = {
            "old": [each for key, each in pairing.old.items() if key not in pairing.partners],
            "new": [self._own[key] for key in self._waiting],
        }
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
