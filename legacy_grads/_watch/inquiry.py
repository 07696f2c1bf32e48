"""Finds out why a port's step differs, by taking it again: under other pairings, and with known mistakes mended."""

from __future__ import annotations

import itertools
import time
from collections import defaultdict
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from .._changes import ports
from .._compare.causes.port_fixes import as_code
from .._compare.checks import terms
from .._compare.checks.terms import NO_FIT, Fit
from .._compare.pairing.ports import Pairing, Pairings
from .._compare.records.pairs import Pair
from .._compare.records.ports import Clue
from .._compare.records.steps import Tensor, Weight
from .._values.names import listed
from .._values.protocol import Protocol

# Distances, as in `Fit`.
AGREEING, RELATED = 2e-4, 0.3
_EXACT = 5e-6
_NEARER, _MUCH_NEARER = 0.9, 1 / 3
_MOST_PAIRINGS, _MOST_MENDED = 150, 12
_SECONDS = 30  # for each stage


class Trial(NamedTuple):
    clue: Clue  # which is reported if the change helps
    change: Any  # the watcher's own
    data: Mapping[str, ndarray] = {}  # the port's arrays that it replaces, in the old side's form and by its names
    is_minor: bool = False  # one of many, which seldom hide whether the pairs are right
    noise: Mapping[str, int] = {}  # the layouts that it gives some noise, as in a `Plan`


class Replay(Protocol):
    """A step's pass, which a watcher can take again."""

    def weights(self) -> dict[str, Weight]:
        """Those of the pass, with the uses that the whole of it shows."""

    def take(self, values: Mapping[str, ndarray], trials: Sequence[Trial] = ()) -> list[dict[str, ndarray]]:
        """The gradients of each term of the loss. There are none if the trials do not fit the pass."""

    def term_lines(self) -> list[str]: ...

    def penalty(self, values: dict[str, ndarray]) -> float:
        """What the loss adds for the weights alone."""


class Attempt(NamedTuple):
    pairing: Pairing
    trials: Sequence[Trial] = ()
    fit: Fit = NO_FIT


class Inquirer:
    def __init__(
        self, replay: Replay, own: Mapping[str, ndarray], old: Mapping[str, ndarray], gradients: Mapping[str, Tensor]
    ) -> None:
        """`own` and `old` are both sides' weights at the start of the step, and `gradients` the old side's."""
        self._replay, self._own, self._old, self._gradients = replay, own, old, gradients

    def best(self, pairings: Pairings, trials_for: Callable[[Pairing], Sequence[Trial]]) -> Attempt:
        """The likeliest pairing stands unless the values speak clearly for another."""
        likely = self._each(pairings.likely(), ())
        nearest = min(likely, key=_distance)
        if _distance(nearest) >= _MUCH_NEARER * _distance(likely[0]):  # a gross mistake may hide the right one
            deadline, mended = time.monotonic() + _SECONDS, []
            for start in [likely[0], *sorted(likely[1:], key=_distance)][:_MOST_MENDED]:
                trials = [each for each in trials_for(start.pairing) if not each.is_minor]
                mended.append(self._mended(start, trials, deadline))
                if _distance(mended[-1]) < RELATED**2:
                    break
            nearest = min(mended, key=_distance)
            nearest = nearest if _distance(nearest) < _MUCH_NEARER * _distance(mended[0]) else mended[0]
        best = self._mended(nearest, trials_for(nearest.pairing), time.monotonic() + _SECONDS)
        if _distance(best) < AGREEING:
            return self._pruned(best)
        # To leave a weight out would leave its gradient out too.
        count = _count_paired(best.pairing)
        others = self._each((each for each in pairings.unlikely() if _count_paired(each) >= count), best.trials)
        nearest = min([best, *others], key=_distance)
        if _distance(nearest) >= _MUCH_NEARER**2 * _distance(best):
            return self._pruned(best)
        return self._pruned(self._mended(nearest, trials_for(nearest.pairing), time.monotonic() + _SECONDS))

    def _each(self, pairings: Iterable[Pairing], trials: Sequence[Trial]) -> list[Attempt]:
        """Up to the first that agrees."""
        deadline, found = time.monotonic() + _SECONDS, []
        for pairing in itertools.islice(pairings, _MOST_PAIRINGS):
            found.append(self._tried(pairing, trials))
            if _distance(found[-1]) < AGREEING or time.monotonic() > deadline:
                break
        return found

    def _mended(self, start: Attempt, trials: Sequence[Trial], deadline: float) -> Attempt:
        best = start
        while _distance(best) > _EXACT:
            nearest = best
            for trial in (each for each in trials if not any(each is taken for taken in best.trials)):
                if time.monotonic() > deadline or _distance(nearest) < _MUCH_NEARER**2 * _distance(best):
                    break
                attempt = self._tried(start.pairing, [*best.trials, trial])
                nearest = attempt if _distance(attempt) < 0.99 * _distance(nearest) else nearest
            if not _distance(nearest) < (_NEARER if _distance(best) > AGREEING else _MUCH_NEARER) * _distance(best):
                break
            best = nearest
        return best

    def _pruned(self, best: Attempt) -> Attempt:
        """A trial may have helped by chance, or have been overtaken by a later one."""
        for trial in best.trials:
            without = self._tried(best.pairing, [each for each in best.trials if each is not trial])
            best = best if _distance(best) < _MUCH_NEARER * _distance(without) else without
        return best

    def _tried(self, pairing: Pairing, trials: Sequence[Trial]) -> Attempt:
        own, old = self._own, self._old
        pairs = [pair for pair in pairing.pairs if own.keys() >= pair.new.keys() and old.keys() >= pair.old.keys()]
        values = dict(own)
        for pair in pairs:
            values.update(pair.to_new(old, own))
        found = [_as_old(term, pairs) for term in self._replay.take(values, trials)]
        paired = {key: old[key] for pair in pairs for key in pair.old}
        return Attempt(pairing, trials, terms.fit(self._gradients, paired, found) if found else NO_FIT)

    def clues(self, attempt: Attempt) -> list[Clue]:
        lines = self._replay.term_lines()
        found = [trial.clue for trial in attempt.trials if trial.clue.cause]
        for at, factor in attempt.fit.factors.items():
            seen = f"the old side has {factor:.5g} times this term of the loss"
            found.append(Clue(ports.SUM_AGAINST_MEAN.id, lines[at], seen, f"term = {factor:.5g} * term"))
        by_factor: dict[str, dict[str, None]] = defaultdict(dict)
        for pair in attempt.pairing.pairs:
            for key in attempt.fit.penalties.keys() & pair.old.keys():
                own = list(pair.new)[:1] if pair.is_summed else pair.new
                by_factor[f"{attempt.fit.penalties[key] / 2:.4g}"].update(dict.fromkeys(own))
        for text, keys in by_factor.items():
            sign, size = ("-", text[1:]) if text.startswith("-") else ("+", text)
            side = "old side" if sign == "+" else "port"
            seen = f"the {side} adds a further {size} times the squares of {listed(list(keys), 3)} to its loss"
            code = f"loss = loss {sign} {size} * sum(w.square().sum() for w in [{', '.join(map(as_code, keys))}])"
            found.append(Clue(ports.L2_PENALTY.id, lines[-1], seen, code))
        return found


def _count_paired(pairing: Pairing) -> int:
    return sum(len(pair.old) for pair in pairing.pairs)


def _distance(attempt: Attempt) -> float:
    return attempt.fit.distance


def _as_old(gradients: Mapping[str, ndarray], pairs: Sequence[Pair]) -> dict[str, ndarray]:
    found: dict[str, ndarray] = {}
    for pair in (pair for pair in pairs if not gradients.keys().isdisjoint(pair.new)):
        own = {
            key: gradients[key] if key in gradients else np.zeros(shape, np.float32) for key, shape in pair.new.items()
        }
        found.update(pair.to_old(own, are_gradients=True))
    return found
