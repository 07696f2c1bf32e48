"""Gives both sides the same noise. A watcher replaces each random op by NumPy's, from a seed that it gets here.

The old side lists its draws. The new side takes the seed of a like draw from that list: the same layer's if there is
one, and else the first of that shape.
"""

from __future__ import annotations

import dataclasses
import threading
import zlib
from collections import Counter
from typing import Callable, Collection, Mapping, Sequence

import numpy as np
from numpy import ndarray

from .._compare.checks.tolerance import RTOL
from .._compare.records.pairs import size_of
from .._compare.records.steps import NOISE_REUSE, RANDOMNESS, Chosen, Draw, Mismatch
from .steps import Steps

_MOST_KEYS = 4096


@dataclasses.dataclass
class Site:
    """One random op of the program."""

    kind: str
    use: str  # "step", "initializer", "pipeline" or "rows"
    serial: int  # among those of its use
    layer: str
    place: int  # as `Draw.site`
    follows: str
    runs: int = 0
    seeds: tuple[int, ...] = ()  # of an op that keeps its own state. Ops with equal seeds give one stream
    may_repeat: bool = False  # it has seeds, but we cannot tell when its stream starts anew


class Draws:
    def __init__(self, steps: Steps) -> None:
        self.is_fixed = False  # then each layer gets the same noise at each run
        self.is_initializing = False  # a graph does not show which draws are first values until they are run
        # The old keys for those of our weights that were made in another order. The layers after them were too.
        self.reordered: Mapping[str, Collection[str]] = {}
        self.old_rows: ndarray | None = None  # for a batch in another order: each row's place on the old side
        self._steps = steps
        self._serials: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._calls = 0
        self._taken: list[tuple[tuple[int, int], Draw]] = []
        self._offered: list[Draw] = []
        self._set_aside: list[Draw] = []
        self._lent: list[Draw] = []  # of a step, but taken outside one: perhaps by an evaluation that only we make
        self._last_claimed: Draw | None = None
        self._seeds_by_key: dict[tuple[str, bytes, tuple[int, ...]], int] = {}
        self._keys_by_seed: dict[int, bytes] = {}  # of the draws that were taken over from the old side
        self._chosen: dict[int, Chosen] = {}  # by the draw's seed
        self._old_chosen: dict[int, Chosen] = {}
        self._is_replaying = False
        self.mismatches: dict[str, Mismatch] = {}

    def site(self, kind: str, use: str = "step", layer: str = "", place: int = -1, follows: str = "") -> Site:
        """For a random op that is being made. `kind` is one of `DISTRIBUTIONS`, or a name of the watcher's."""
        if self._steps.paused:  # what we ask of a side must not change the noise of its later steps
            self._serials["ours"] -= 1
            return Site(kind, use, self._serials["ours"], layer, place, follows)
        self._serials[use] += 1
        return Site(kind, use, self._serials[use], layer, place, follows)

    def generator(self, site: Site, shape: tuple[int, ...], key: bytes = b"") -> np.random.RandomState:
        """For one run of that op. `key` is the state that a stateless op is given."""
        return np.random.RandomState(self._seed(site, shape, key))

    def drawn(self, site: Site, shape: tuple[int, ...], key: bytes, *parameters: ndarray) -> ndarray:
        """One run of an op whose kind is among `DISTRIBUTIONS`."""
        seed = self._seed(site, shape, key)
        if site.kind != "choice" or site.use != "step":
            return DISTRIBUTIONS[site.kind](np.random.RandomState(seed), shape, *parameters)
        chosen = _choice(np.random.RandomState(seed), shape, parameters[0], self._old_chosen.get(seed))
        if not self._is_replaying:
            self._chosen[seed] = chosen
        return chosen.classes

    def shared(self, site: Site, shape: tuple[int, ...], key: bytes) -> tuple[list[Draw], bool]:
        """For one run of a port's op: the old side's draws that make its noise, or else one of its own; and which."""
        self._last_claimed = None
        seed = self._seed(site, shape, key)
        parts = [self._last_claimed] if self._last_claimed else series_in(self._offered, site.kind, size_of(shape))
        self._offered = [each for each in self._offered if each not in parts]
        return parts or [Draw(site.kind, shape, "", -1, seed)], bool(parts)

    def by_rows(self, site: Site, noise: ndarray) -> ndarray:
        """Gives each row the noise that it had on the old side."""
        rows = self.old_rows
        return noise[rows] if rows is not None and site.use == "step" and noise.shape[:1] == rows.shape else noise

    def next_call(self) -> None:
        """A session runs the ops of one call in any order, so they are listed in that of their making."""
        self._calls += 1

    def offer(self, draws: Sequence[Draw]) -> None:
        self._offered, self._lent = list(draws), []
        self._old_chosen = {draw.seed: draw.chosen for draw in draws if draw.chosen is not None}

    def replay(self, draws: Sequence[Draw] | None) -> None:
        """Until it is called with None, these are drawn again, and nothing is listed."""
        if not self._is_replaying:
            self._set_aside = self._offered
        self._is_replaying = draws is not None
        self._offered = self._set_aside if draws is None else list(draws)

    def taken(self) -> list[Draw]:
        """The draws since the last call."""
        taken, chosen, self._taken, self._chosen = self._taken, self._chosen, [], {}
        draws = [draw for _, draw in sorted(taken, key=lambda pair: pair[0])]
        return [dataclasses.replace(draw, chosen=chosen[draw.seed]) if draw.seed in chosen else draw for draw in draws]

    def forget_last(self, size: int) -> None:
        """For `tf.Variable(tf.random.normal(...))` in eager mode, which shows too late that it is an initializer."""
        if self._taken and np.prod(self._taken[-1][1].shape) == size:
            _, draw = self._taken.pop()
            self._keys_by_seed.pop(draw.seed, None)
            self._offered[:0] = (
                [self._last_claimed] if self._last_claimed and self._last_claimed.seed == draw.seed else []
            )

    def _seed(self, site: Site, shape: tuple[int, ...], key: bytes) -> int:
        site.runs += site.use != "step" or not self._is_replaying
        if site.seeds:
            key = repr((site.kind, site.seeds, site.runs)).encode()
        if site.use != "step":
            # Keras 3 seeds its initializers, and one that is used twice must still give the same weights twice.
            return _hash(key) if key and site.use == "initializer" else _hash(site.use, site.serial, site.runs)
        if self.is_initializing:
            return _hash(key) if key else _hash("first value", site.serial, site.runs)
        if self.is_fixed:
            return _hash(site.layer, shape)
        if self._is_replaying:
            with self._lock:
                return self._claimed(site, shape) or _hash(site.layer, shape)
        if site.place < 0:  # a session has settled before it runs. To do so inside its run could deadlock it
            self._steps.settle()
        with self._lock:
            if max(len(self._seeds_by_key), len(self._keys_by_seed)) > _MOST_KEYS:
                self._seeds_by_key.clear()
                self._keys_by_seed.clear()
            claimed, repeated = self._claimed(site, shape), self._seeds_by_key.get((site.layer, key, shape))
            if claimed is not None:
                self._compare_reuse(site, shape, key, claimed, repeated)
            seed = claimed or repeated or _hash("step", site.serial, site.runs)
            if key:  # an op whose state is as it was repeats its noise
                self._seeds_by_key[site.layer, key, shape] = seed
            draw = Draw(site.kind, shape, site.layer, site.place, seed, self._steps.current is not None, site.follows)
            self._taken.append(((self._calls, site.serial if site.place >= 0 else 0), draw))
        return seed

    def _compare_reuse(
        self, site: Site, shape: tuple[int, ...], key: bytes, claimed: int, repeated: int | None
    ) -> None:
        """Noise that repeats on one side must repeat on the other. `repeated` is the seed that this op would repeat."""
        earlier_key, self._keys_by_seed[claimed] = self._keys_by_seed.get(claimed), key
        if repeated not in (None, claimed):
            detail = "the new side repeats earlier noise, where the old side's is fresh"
        elif earlier_key is not None and not site.may_repeat and (not key or key != earlier_key):
            detail = "the old side repeats earlier noise, where the new side's is fresh"
        else:
            return
        name = site.layer or f"the {site.kind} noise of shape {shape}"
        mismatch = Mismatch(RANDOMNESS, NOISE_REUSE, name, f"{detail}. Compare their seeds", self._steps.closed + 1)
        self.mismatches.setdefault(name, mismatch)

    def _claimed(self, site: Site, shape: tuple[int, ...]) -> int | None:
        def distance(draw: Draw) -> tuple[bool, ...]:
            is_elsewhere = site.place < 0 or draw.site != site.place
            is_astray = site.follows in self.reordered and draw.follows not in self.reordered[site.follows]
            return is_astray, draw.layer != site.layer, draw.is_in_step != is_in_step, draw.shape != shape, is_elsewhere

        is_in_step = self._steps.current is not None
        free = [*self._offered, *self._lent] if is_in_step and not self._is_replaying else self._offered
        alike = [
            draw
            for draw in free
            if draw.kind == site.kind and (draw.shape == shape or size_of(draw.shape) == size_of(shape))
        ]
        if not alike:
            return None
        best = self._last_claimed = min(alike, key=distance)
        if best in self._offered:
            self._offered.remove(best)
        else:
            self._lent.remove(best)
            self._keys_by_seed.pop(best.seed, None)
        runs_again = site.layer or 0 <= site.place == best.site  # a layer, or the very op that the step runs
        if best.is_in_step and not is_in_step and runs_again:
            self._lent.append(best)
        return best.seed


def series_in(draws: Sequence[Draw], kind: str, size: int) -> list[Draw]:
    """A cell's dropout draws at each time step what a port draws at once. In an unrolled loop the cells take turns."""
    alike = [
        each
        for each in draws
        if each.kind == kind == "uniform" and len(each.shape) == 2 and size % size_of(each.shape) == 0
    ]
    alike = [each for each in alike if each.shape == alike[0].shape and each.is_in_step == alike[0].is_in_step]
    count = size // size_of(alike[0].shape) if alike else 1
    of_one_op = [each for each in alike if (each.site, each.layer) == (alike[0].site, alike[0].layer)]
    if len(of_one_op) == count > 1:
        return of_one_op
    return alike[:: len(alike) // count] if count > 1 and len(alike) % count == 0 else []


def _hash(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode()) or 1


def _uniform(random: np.random.RandomState, shape: tuple[int, ...]) -> ndarray:
    values = np.asarray(random.randint(0, 2**23, shape, np.int32), np.float32)
    values += 0.5
    values /= 2**23
    return values


def _truncated(random: np.random.RandomState, shape: tuple[int, ...]) -> ndarray:
    values = np.array(random.standard_normal(shape))
    while (np.abs(values) > 2).any():
        outside = np.abs(values) > 2
        values[outside] = random.standard_normal(outside.sum())
    return values


def _integer(random: np.random.RandomState, shape: tuple[int, ...], least: ndarray, end: ndarray) -> ndarray:
    return least + np.floor(random.random_sample(shape) * (float(end) - float(least))).astype(np.int64)


def _choice(
    random: np.random.RandomState, shape: tuple[int, ...], logits: ndarray, old: Chosen | None = None
) -> Chosen:
    """Lays the classes side by side, each as wide as it is likely, and draws a point.

    Rounding moves the borders. So the `old` side's class is kept if, within the tolerance, it is as likely here and the
    point lies in it.
    """
    logits = logits.astype(np.float64) - logits.max(1, keepdims=True)
    bounds = np.cumsum(np.exp(logits), 1)
    total = bounds[:, -1:]
    points = random.random_sample(shape) * total
    classes = np.array([np.searchsorted(*pair, side="right") for pair in zip(bounds, points)], int).reshape(shape)

    def at(values: ndarray, classes: ndarray) -> ndarray:
        return np.take_along_axis(values, classes.clip(max=values.shape[1] - 1), 1)  # NaN draws one past the last

    if old is not None and old.classes.shape == shape and old.classes.max(initial=0) < logits.shape[1]:
        rtol, end, logit = RTOL["float32"], at(bounds, old.classes), at(logits, old.classes)
        is_near = np.maximum(points - end, end - np.exp(logit) - points) <= rtol * total
        is_as_likely = np.isclose(logit - np.log(total), old.log_probabilities, rtol, rtol)
        classes = np.where(is_near & is_as_likely, old.classes, classes)
    return Chosen(classes, at(logits, classes) - np.log(total))


def _bounded(
    random: np.random.RandomState, shape: tuple[int, ...], mean: ndarray, spread: ndarray, least: ndarray, most: ndarray
) -> ndarray:
    """A normal between any two bounds. Uniform proposals, over where it has any weight, also reach a far tail."""
    low, high = (np.broadcast_to((bound - mean) / spread, shape).astype(np.float64).ravel() for bound in (least, most))
    peak = np.clip(0, low, high)
    reach = np.sqrt(peak**2 + 40)
    low, high = np.maximum(low, -reach), np.minimum(high, reach)
    values, left = np.zeros(low.size), np.arange(low.size)
    while left.size:
        values[left] = low[left] + (high - low)[left] * random.random_sample(left.size)
        left = left[random.random_sample(left.size) > np.exp((peak[left] ** 2 - values[left] ** 2) / 2)]
    return mean + spread * values.reshape(shape)


def _where_valid(draw: Callable[..., ndarray], is_valid: ndarray, *parameters: ndarray) -> ndarray:
    """NumPy refuses parameters for which a framework draws NaN."""
    return np.where(is_valid, draw(*(np.where(is_valid, parameter, 1) for parameter in parameters)), np.nan)


def _gamma(random: np.random.RandomState, shape: tuple[int, ...], alpha: ndarray) -> ndarray:
    return _where_valid(lambda valid: random.standard_gamma(valid, shape), alpha >= 0, alpha)


def _poisson(random: np.random.RandomState, shape: tuple[int, ...], rate: ndarray) -> ndarray:
    return _where_valid(lambda valid: random.poisson(valid, shape), (rate >= 0) & (rate < 2.0**62), rate)


def _binomial(random: np.random.RandomState, shape: tuple[int, ...], count: ndarray, chance: ndarray) -> ndarray:
    is_valid = (count >= 0) & (chance >= 0) & (chance <= 1)
    return _where_valid(lambda n, p: random.binomial(n.astype(np.int64), p, shape), is_valid, count, chance)


DISTRIBUTIONS: dict[str, Callable[..., ndarray]] = {
    "uniform": _uniform,
    "normal": lambda random, shape: random.standard_normal(shape),
    "truncated": _truncated,
    "integer": _integer,
    "choice": lambda random, shape, logits: _choice(random, shape, logits).classes,
    "bits": lambda random, shape: random.randint(-(2**63), 2**63, shape, np.int64),
    "bounded": _bounded,
    "gamma": _gamma,
    "poisson": _poisson,
    "binomial": _binomial,
}
