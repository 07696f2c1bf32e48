"""The new side, where that is a port to a framework with layouts of its own."""

from __future__ import annotations

import dataclasses
from typing import Callable, Mapping, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from .._changes import ports
from .._compare.causes import port_fixes
from .._compare.checks.readings import Readings
from .._compare.pairing.first_uses import FirstUses
from .._compare.pairing.ports import Pairing, Pairings
from .._compare.records.evaluations import Reading
from .._compare.records.pairs import Pair, Plan
from .._compare.records.ports import BIAS, GAMMA, Clue, Inquiry
from .._compare.records.steps import DATA, GRADIENT, Mismatch, Remarks, Setup, Step, StepResult
from .._values.protocol import Protocol
from . import inquiry, streams
from .follower import Follower
from .inquiry import Attempt, Inquirer, Replay, Trial
from .watched import WatchedStep
from .watcher import Watcher


class PortWatcher(Watcher, Protocol):
    def replay(self) -> Replay:
        """Of the last step."""

    def saved(self) -> bytes:
        """Its weights, in the framework's own file."""

    def trials(self, replay: Replay, lone: Sequence[str], data: Mapping[str, ndarray]) -> list[Trial]:
        """`lone` has the keys of its weights that have no partner, and `data` is the old side's batch."""


class _Taken(NamedTuple):
    """The last step, as an inquiry needs it."""

    old: Step
    old_weights: dict[str, ndarray]
    own_weights: dict[str, ndarray]
    gradients: Mapping[str, ndarray]
    replay: Callable[[], Replay]


class PortFollower(Follower):
    _watcher: PortWatcher

    def __init__(self, watcher: PortWatcher, tell: Callable[[StepResult | None], Step | None], setup: Setup) -> None:
        super().__init__(watcher, tell, setup)
        self._first_uses = FirstUses()
        self._readings = self._interludes.evaluations = Readings(self._checks, self._penalty)
        self._confirmed: set[str] = set()  # the old keys whose gradients have agreed
        self._fixes: dict[str, Mismatch] = {}  # for first values, by the old key
        self._taken: _Taken | None = None
        self._evaluated_at: dict[str, ndarray] = {}  # our weights

    @property
    def _is_alike(self) -> bool:
        """Whether the old side is in this framework too."""
        return any(weight.use for weight in self._old_weights.values())

    @property
    def plan(self) -> Plan:
        return self._plan

    @property
    def takes_readings(self) -> bool:
        return self._readings.are_wanted

    def read(self, reading: Reading) -> None:
        self._readings.add(reading)

    def _follow(self, step: Step | None) -> None:
        if step is not None:
            self._first_uses.add(step)
            streams.offer(step.numpy_draws)
        super()._follow(step)

    def _pair(self, is_in_step: bool) -> None:
        """By its first use a weight has been loaded, if it ever is."""
        super()._pair(is_in_step=True)

    def _further_pairs(self) -> list[Pair]:
        if self._is_alike:
            return super()._further_pairs()
        planned = super()._further_pairs() if self._plan.pairs else []
        known = list({repr(pair): pair for pair in (*self._pairs, *self._plan.pairs)}.values())
        pairing = Pairing(self._first_uses, self._own_weights, self._names or {}, known)
        return planned + pairing.pairs[len(known) :]

    def _compare_first_values(self, pair: Pair, first: Mapping[str, ndarray]) -> None:
        partners = [self._own_weights[key] for key in pair.new]
        olds = {key: self._at_start(key) for key in pair.old}
        for key, value in pair.to_old(first).items() if not self._setup.nudge else ():
            weight = self._old_weights[key]
            if key in self.step.before:
                weight = dataclasses.replace(weight, is_drawn=False, law=None)
            self._first_values.compare(weight, partners, olds[key], value, self.step.number, self._checks.rtol)
            if not any(each.key == key for each in self._first_values.mismatches):
                continue
            cause, code = port_fixes.for_first_values(pair, weight, partners, olds, value)
            self._fixes[key] = Mismatch("", cause, key, "", 0, code, partners[0].line)

    def _loaded_keys(self) -> Sequence[str]:
        return ()

    def _penalty(self) -> float:
        return self._watcher.replay().penalty(self._evaluated_at)

    def conclude(self, values: dict[str, ndarray]) -> None:
        self._evaluated_at = values
        super().conclude(values)

    def _compared(self, watched: WatchedStep) -> tuple[list[ndarray] | None, StepResult]:
        self._evaluated_at, replay = watched.before, self._watcher.replay
        old_weights = {key: self._at_start(key) for key in self._old}
        gradients = {key: np.asarray(each) for key, each in watched.gradients.items()}
        self._taken = _Taken(self.step, old_weights, watched.before, gradients, replay)
        clues = [*self._on_summed_biases(watched), *self._on_extra_weights(watched)]
        returned, result = super()._compared(watched)
        compared = [row for row in result.rows if row.phase == GRADIENT]
        if all(row.ok for row in compared):
            self._confirmed.update(row.key for row in compared if row.scale)
        facts = dataclasses.replace(result.facts, clues=[*result.facts.clues, *clues])
        return returned, dataclasses.replace(result, facts=facts)

    def _moves(self, key: str, watched: WatchedStep) -> bool:
        """A bias before a batch norm trains, though its gradient is too small to move it."""
        return super()._moves(key, watched) or (key in watched.gradients and key in (watched.applied or ()))

    def _on_extra_weights(self, watched: WatchedStep) -> list[Clue]:
        lone = [self._own_weights[key] for key in self._waiting if key in watched.gradients]
        extra = [each for each in lone if each.use and each.use.role in (BIAS, GAMMA)]
        return [
            Clue(ports.EXTRA_WEIGHTS.id, each.line, f"only the port has {each.key!r}", "", (each.key,))
            for each in extra
        ]

    def _on_summed_biases(self, watched: WatchedStep) -> list[Clue]:
        summed = [list(pair.new) for pair in self._pairs if pair.is_summed]
        both = [keys for keys in summed if all((watched.before[key] != watched.after[key]).any() for key in keys)]
        code = "\n".join(f"{port_fixes.as_code(second)}.requires_grad_(False)" for _, second in both)
        seen = f"{' and '.join(map(repr, both[0]))} both train" if both else ""
        keys = tuple(first for first, _ in both)
        return [Clue(ports.TWO_BIASES.id, self._own_weights[keys[0]].line, seen, code, keys)] if both else []

    def saved(self) -> bytes:
        return self._watcher.saved()

    def inquire(self) -> Inquiry:
        """Into the last step, whose loss or gradients differ."""
        taken = self._taken
        assert taken is not None
        replay = taken.replay()
        in_pass = replay.weights()
        weights = {key: in_pass.get(key, weight) for key, weight in self._own_weights.items()}
        fixed = [
            pair
            for pair in self._pairs
            if self._is_alike or in_pass.keys().isdisjoint(pair.new) or self._confirmed.intersection(pair.old)
        ]
        pairings = Pairings(self._first_uses, weights, self._names or {}, fixed)
        inquirer = Inquirer(replay, taken.own_weights, taken.old_weights, taken.old.gradients)

        def trials_for(pairing: Pairing) -> list[Trial]:
            lone = [key for key in in_pass if not any(key in pair.new for pair in pairing.pairs)]
            return self._watcher.trials(replay, lone, taken.old.data)

        is_faithful = _repeats(replay.take(taken.own_weights), taken.gradients)
        best = inquirer.best(pairings, trials_for) if is_faithful else Attempt(next(pairings.likely()))
        noise = {**self._plan.noise, **{site: at for trial in best.trials for site, at in trial.noise.items()}}
        if set(map(repr, best.pairing.pairs)) != set(map(repr, self._pairs)) or noise != self._plan.noise:
            return Inquiry(Plan(best.pairing.pairs, noise=noise))
        data = {name: own for trial in best.trials for name, own in trial.data.items()}
        rows = [self._checks.values(DATA, name, taken.old.data[name], own) for name, own in data.items()]
        return Inquiry(
            None,
            inquirer.clues(best),
            [dataclasses.replace(row, may_be_rounding=False) for row in rows if not row.ok],
            is_explained=best.fit.distance < inquiry.AGREEING,
            doubted=[] if best.fit.distance < inquiry.RELATED else self._doubted(best.pairing, pairings, taken),
        )

    def _doubted(self, pairing: Pairing, pairings: Pairings, taken: _Taken) -> list[str]:
        """If every pairing that the structure allows was tried, the sides differ whichever is right."""
        forks = [
            key
            for pair in pairing.pairs
            for key in pair.old
            if any(pairing.forks[each].likely > 1 for each in pair.new if each in pairing.forks)
        ]
        lone_olds = [each for each in self._lone_old_weights() if each.key in taken.old.gradients]
        lone_news = [self._own_weights[key] for key in self._waiting if key in taken.gradients]
        if bool(lone_olds) != bool(lone_news):  # no pairing would find them a partner
            return []
        sizes = [sum(np.prod(each.shape) for each in side if len(each.shape) > 1) for side in (lone_olds, lone_news)]
        leftovers = [each.key for each in lone_olds] if sizes[0] == sizes[1] > 0 else []
        return list(dict.fromkeys([*(forks if pairings.has_likely_ones else ()), *sorted(pairing.guessed), *leftovers]))

    def remarks(self, of_watcher: Remarks) -> Remarks:
        remarks = super().remarks(of_watcher)
        mismatches = [self._with_fix(each) for each in remarks.mismatches]
        pairs = [pair.described() for pair in self._pairs if not self._is_alike]
        return dataclasses.replace(remarks, mismatches=[*mismatches, *self._readings.mismatches.values()], pairs=pairs)

    def _with_fix(self, mismatch: Mismatch) -> Mismatch:
        fix = self._fixes.get(mismatch.key) if mismatch.cause == ports.INITIALIZER.id else None
        return mismatch if fix is None else dataclasses.replace(mismatch, cause=fix.cause, code=fix.code, line=fix.line)


def _repeats(terms: Sequence[Mapping[str, ndarray]], gradients: Mapping[str, ndarray]) -> bool:
    """Whether the pass, taken again as it was, gives the step's own gradients."""
    largest = max((np.abs(each).max(initial=0) for each in gradients.values()), default=0.0)
    gaps = (np.abs(sum(term.get(key, 0) for term in terms) - each).max(initial=0) for key, each in gradients.items())
    return bool(terms) and all(gap <= 1e-3 * largest for gap in gaps)
