"""Lists the pairings that two sides' computations allow, for the values to choose from."""

from __future__ import annotations

import dataclasses
import itertools
from typing import Collection, Iterable, Iterator, Mapping, NamedTuple, Sequence

import numpy as np

from ..._values.names import listed
from ..records.pairs import Pair
from ..records.row import Row
from ..records.steps import ForwardOp, Weight
from . import by_hand, layouts
from .by_signs import first_guess, is_sure
from .places import BY_ANY_PLACE, placings
from .units import Unit, units_of

_MOST_PAIRINGS = 24
_NEAR = 0.05  # under a wrong pair a gradient is another altogether, so this leaves room for any rounding
_NOISE = 1e-4


class PairedSide(NamedTuple):
    weights: Mapping[str, Weight]
    passes: Sequence[Sequence[ForwardOp]]
    trained: Collection[str]  # the keys of the weights that have a gradient


class Proposals:
    def __init__(self, old: PairedSide, new: PairedSide, guess: Sequence[Pair], names: Mapping[str, str]) -> None:
        """`guess` is the pairing under which the sides have differed, and `names` is the user's map."""
        self._old, self._new, self._names, self._guess = old.weights, new.weights, names, list(guess)
        self._sure = [pair for pair in guess if not pair.is_plain or is_sure(*self._weights_of(pair), names)]
        self._units = [units_of(side.weights.values(), side.passes, side.trained) for side in (old, new)]
        self._has_leftovers = False
        likely = self._distinct(self._pairings(with_hints=True), _MOST_PAIRINGS + 1)
        self.pairings = self._distinct(itertools.chain(likely, self._pairings(with_hints=False)), _MOST_PAIRINGS)
        # The old keys that are not paired alike in all of them.
        self.doubted = {key for pairs in self.pairings for key in self.revised(pairs)}
        self._is_complete = len(likely) <= _MOST_PAIRINGS

    def revised(self, pairs: Sequence[Pair]) -> list[str]:
        """The old keys that these pair otherwise than the first guess."""
        guessed = set(map(str, self._guess))
        return [key for pair in pairs if str(pair) not in guessed for key in pair.old]

    def leave_doubt(self) -> bool:
        """Whether, if the values confirm none of the pairings, the right one may still be missing."""
        return not self._is_complete or self._has_leftovers

    def are_by_order(self, keys: Collection[str]) -> bool:
        """Whether nothing but their order paired these old weights, as it does those of a target network."""
        sure = {key for pair in self._sure for key in pair.old}
        placed = {weight.key for unit in self._units[0] for weight in unit.weights}
        return all(key in self._old and key not in sure | placed for key in keys)

    def notes(self, pairs: Sequence[Pair]) -> list[str]:
        revised = self.revised(pairs)
        shown = [str(pair) for pair in pairs if next(iter(pair.old)) in revised]
        return [f"These weights were paired by their place in the computation: {listed(shown)}."] if shown else []

    def advice(self) -> str:
        return advice_on([key for key in self._old if key in self.doubted])

    def _weights_of(self, pair: Pair) -> tuple[Weight, Weight]:
        return self._old[next(iter(pair.old))], self._new[next(iter(pair.new))]

    def _distinct(self, pairings: Iterable[list[Pair]], most: int) -> list[list[Pair]]:
        found: dict[frozenset[str], list[Pair]] = {}
        for pairs in itertools.islice(pairings, 4 * most):
            found.setdefault(frozenset(map(str, pairs)), pairs)
            if len(found) == most:
                break
        return list(found.values())

    def _pairings(self, with_hints: bool) -> Iterator[list[Pair]]:
        olds, news = ({weight.key: unit for unit in side for weight in unit.weights} for side in self._units)
        heads = ((olds.get(one), news.get(other)) for pair in self._sure for one in pair.old for other in pair.new)
        sure = {one.name: other.name for one, other in heads if one and other}
        by_place = [[unit.as_node(False) for unit in side] for side in self._units]
        by_hint = [[unit.as_node(True) for unit in side] for side in self._units]
        starts = placings(by_hint, sure, BY_ANY_PLACE[:1]) if with_hints else iter([sure])
        for hinted in starts:
            for placing in placings(by_place, hinted, BY_ANY_PLACE):
                pairs = list(self._sure)
                for one, other in placing.items():
                    pairs += self._within(olds[one], news[other], pairs)
                for whole in self._with_leftovers(pairs):
                    turned = [self._turned(pair, olds, news) for pair in whole]
                    yield turned
                    if turned != whole:
                        yield whole

    def _within(self, old: Unit, new: Unit, known: Sequence[Pair]) -> list[Pair]:
        """The pairs of two units' weights. There are none if a kernel is left over, since its bias goes with it."""
        ones, others = _unpaired([old], [new], known)
        plain = [[dataclasses.replace(weight, kind="") for weight in side] for side in (ones, others)]
        pairs = first_guess(plain[0], plain[1], self._names)
        paired = {key for pair in pairs for key in pair.old}
        return pairs if all(weight.key in paired for weight in ones if len(weight.shape) > 1) else []

    def _turned(self, pair: Pair, olds: Mapping[str, Unit], news: Mapping[str, Unit]) -> Pair:
        """A square kernel that only one side's op takes transposed."""
        one, other = self._weights_of(pair)
        if not (pair.is_plain and one.key in olds and other.key in news):
            return pair
        is_turned = olds[one.key].is_transposed != news[other.key].is_transposed and one.key == olds[one.key].name
        return (is_turned and layouts.layout_of([one], [other], is_transposed=True)) or pair

    def _with_leftovers(self, pairs: list[Pair]) -> Iterator[list[Pair]]:
        """Weights that no unit of the other side fits may be laid out in another way there."""
        left = [_left(side, keys) for side, keys in zip(self._units, _keys_in(pairs))]
        transposed = [{unit.name for unit in side if unit.is_transposed} for side in left]
        is_found = False
        if self._may_be_rearranged(_unpaired(left[0], left[1], pairs)):
            self._has_leftovers = True
            for old_units, new_units in itertools.islice(_orders(*left), 4 * _MOST_PAIRINGS):
                ones, others = _unpaired(old_units, new_units, pairs)
                for more in layouts.rearranged(ones, others, transposed):
                    is_found = True
                    yield self._completed(pairs + more)
        if not is_found:
            yield self._completed(pairs)

    def _may_be_rearranged(self, sides: Sequence[Sequence[Weight]]) -> bool:
        """Whether their kernels hold as many numbers in other shapes, and the user has not paired them."""
        if any(weight.key in named for side, named in zip(sides, by_hand.names_in(self._names)) for weight in side):
            return False
        old, new = (sorted(weight.shape for weight in side if len(weight.shape) > 1) for side in sides)
        return old != new and 0 < sum(map(np.prod, old)) == sum(map(np.prod, new))

    def _completed(self, pairs: list[Pair]) -> list[Pair]:
        """What the computations do not show stays as it was guessed, unless that partner is taken."""
        olds, news = _keys_in(pairs)
        placed = {weight.key for unit in self._units[0] for weight in unit.weights}
        moved = {self._old[key].holder for key in self.revised(pairs) if key in placed} - {""}
        kept = [
            pair
            for pair in self._guess
            if olds.isdisjoint(pair.old) and news.isdisjoint(pair.new) and self._weights_of(pair)[0].holder not in moved
        ]
        return pairs + kept + first_guess(self._old.values(), self._new.values(), self._names, pairs + kept)


def advice_on(doubted: Sequence[str]) -> str:
    about = f" of {listed(doubted, 4)}" if doubted else ""
    return (
        f"No pairing{about} that was tried gives both sides the same loss and gradients. Either the sides differ, "
        "or the weights belong together in another way. Say how with --map: OLD=NEW, A+B=FUSED, OLD=NEW.T or "
        "OLD=NEW[0,2,1,3]. The comparison then shows what differs."
    )


def confirms(values: Sequence[Row], gradients: Sequence[Row]) -> bool:
    """Whether a loss and its gradients agree as only the right pairs make them."""
    noise = _NOISE * max((row.scale for row in gradients), default=0.0)
    are_near = all(row.ok or row.error < _NEAR or 0 < row.scale <= noise for row in gradients)
    return bool(values or gradients) and all(row.ok for row in values) and are_near


def _keys_in(pairs: Sequence[Pair]) -> tuple[set[str], set[str]]:
    return {key for pair in pairs for key in pair.old}, {key for pair in pairs for key in pair.new}


def _left(units: Sequence[Unit], paired: Collection[str]) -> list[Unit]:
    return [unit for unit in units if any(weight.key not in paired for weight in unit.weights)]


def _unpaired(old: Sequence[Unit], new: Sequence[Unit], pairs: Sequence[Pair]) -> list[list[Weight]]:
    return [
        [weight for unit in units for weight in unit.weights if weight.key not in paired]
        for units, paired in zip((old, new), _keys_in(pairs))
    ]


def _orders(old: Sequence[Unit], new: Sequence[Unit]) -> Iterator[Sequence[list[Unit]]]:
    """Both sides' units by depth. On the side that has more, those of each depth come in every order.

    Repeated blocks are mostly written alike, so first all depths get the same order.
    """
    levels = [
        [[unit for unit in side if unit.depth == depth] for depth in sorted({unit.depth for unit in side})]
        for side in (old, new)
    ]
    more = int(len(new) > len(old))
    alike = (
        [[level[at] for at in order if at < len(level)] for level in levels[more]]
        for order in itertools.permutations(range(max(map(len, levels[more]))))
    )
    apart = itertools.product(
        *(itertools.islice(itertools.permutations(level), _MOST_PAIRINGS) for level in levels[more])
    )
    for ordered in itertools.chain(alike, apart):
        sides = [[unit for level in side for unit in level] for side in levels]
        sides[more] = [unit for level in ordered for unit in level]
        yield sides
