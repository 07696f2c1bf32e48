"""Pairs the weights of a port, whose framework lays them out in its own way.

Each is paired when an op first takes it: the op shows its layout, and the kernels before it show its place. Where that
leaves a choice there is a fork. The first guess takes the likeliest way at each, and values choose among the others.
"""

from __future__ import annotations

import dataclasses
import re
from collections import Counter, deque
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence, Tuple

from ..records.pairs import Images, Pair, joined_shape, size_of
from ..records.ports import BIAS, CELLS, GAMMA, KERNEL, MEAN, RECURRENT, SECOND_BIAS, VARIANCE, Use
from ..records.steps import Weight
from . import by_hand, port_layouts
from .first_uses import FirstUses, may_be_kernel, role_by_name

_MOST_WAYS = 24
_NO_PARTNER = 2  # how much speaks against a vector's having none
_Rank = Tuple[int, ...]


class Way(NamedTuple):
    rank: _Rank  # what speaks against it, from the weightiest on
    pair: Pair | None


class Fork(NamedTuple):
    name: str  # a new weight's key, or a convention that holds for all
    likely: int  # how many of its first ways the structure allows
    ways: int


class Pairing:
    """The pairs that follow from some choices at the forks."""

    def __init__(
        self,
        old: FirstUses,
        new: Mapping[str, Weight],
        names: Mapping[str, str],
        known: Sequence[Pair] = (),
        choices: Mapping[str, int] | None = None,
    ) -> None:
        """`new` is in the order of first use. `names` is the user's map."""
        self.pairs: list[Pair] = []
        self.forks: dict[str, Fork] = {}
        self.guessed: set[str] = set()  # the old keys whose layout no op of the port shows
        self._old, self._new, self._names, self._choices = old, new, names, choices or {}
        self._free = dict.fromkeys(old.in_order())
        self._by_new: dict[str, Pair] = {}
        spelled = (pair for pair in by_hand.spelled_out(names, old.weights, new) if pair not in known)
        for pair in (*known, *spelled):
            self._add(pair)
        for weight in sorted(new.values(), key=_turn):
            if weight.key not in self._by_new:
                self._add(self._chosen(weight))

    def _add(self, pair: Pair | None) -> None:
        if pair is not None:
            self.pairs.append(pair)
            self._by_new.update(dict.fromkeys(pair.new, pair))
            for key in pair.old:
                self._free.pop(key, None)

    def _choose(self, name: str, likely: int, ways: int) -> int:
        self.forks.setdefault(name, Fork(name, likely, ways))
        return min(self._choices.get(name, self._choices.get(_in_any_block(name), 0)), ways - 1)

    def _follows(self, convention: str, is_usual: bool, is_open: bool = False) -> bool:
        """With `is_open`, the structure allows both ways."""
        return is_usual if self._choose(convention, 2 if is_open else 1, 2) == 0 else not is_usual

    def _chosen(self, weight: Weight) -> Pair | None:
        found = self._for_kernel(weight) if _is_kernel(weight) else self._for_vector(weight)
        ways = sorted((way for way in found if self._is_allowed(way.pair)), key=lambda way: way.rank)[:_MOST_WAYS]
        if not ways:
            return None
        likely = sum(way.rank == ways[0].rank for way in ways)
        pair = ways[self._choose(weight.key, likely, len(ways)) if len(ways) > 1 else 0].pair
        return pair and self._by_convention(pair, weight) if _is_kernel(weight) else pair

    def _is_allowed(self, pair: Pair | None) -> bool:
        if pair is None:
            return True
        olds = {name for key in pair.old for name in (key, self._old.weights[key].holder)}
        news = {name for key in pair.new for name in (key, self._new[key].holder)}
        entries = [(old, new) for old, new in self._names.items() if old in olds or new in news]
        return not entries or any(old in olds and new in news for old, new in entries)

    def _partners(self, keys: Iterable[str]) -> set[str]:
        return {old for key in keys if key in self._by_new for old in self._by_new[key].old}

    def _by_distance(self, weight: Weight) -> list[tuple[_Rank, Weight]]:
        """The free old weights, by how far their place is from this one's."""
        before = self._partners(_use(weight).follows)
        found = [(self._old.distance(key, _use(weight).op, before), self._old.weights[key]) for key in self._free]
        return sorted(found, key=lambda each: each[0])

    def _for_kernel(self, weight: Weight) -> Iterator[Way]:
        olds = [(rank, old) for rank, old in self._by_distance(weight) if not role_by_name(old)]
        kernels = [(rank, old) for rank, old in olds if may_be_kernel(old)]
        later = [each for each in self._new.values() if _is_kernel(each) and each.key not in self._by_new]
        beside = [each for each in later if each.key in _use(weight).beside and _use(each).role == RECURRENT]
        parts = [weight, *(each for each in beside or later if each is not weight)]
        for at, (rank, old) in enumerate(olds):
            is_odd = not may_be_kernel(old) or ("recurrent" in old.leaf and _use(weight).role != RECURRENT)
            turned = self._old.is_transposed(old.key)
            ways = list(port_layouts.of_one(old, weight, turned))
            yield from (Way((is_odd, not is_usual, *rank, 0), pair) for is_usual, pair in ways)
            if not any(is_usual for is_usual, _ in ways) and may_be_kernel(old):
                others = [each for _, each in olds[at + 1 :] if may_be_kernel(each)]
                yield from (Way((False, False, *rank, 1), pair) for pair in port_layouts.split([old, *others], parts))
        if kernels:
            fused = port_layouts.fused([old for _, old in kernels], weight)
            ranks = {old.key: rank for rank, old in kernels}
            yield from (Way((False, False, *min(map(ranks.__getitem__, pair.old)), 1), pair) for pair in fused)

    def _by_convention(self, pair: Pair, weight: Weight) -> Pair:
        use, old = _use(weight), self._old.weights[next(iter(pair.old))]
        if len(pair.old) + len(pair.new) > 2 and len(use.beside) < 2:
            self.guessed.update(pair.old)
        gates = port_layouts.gates_of(pair, old, use)
        if gates:
            self.guessed.update(() if use.op in CELLS else pair.old)
            if self._follows("gates", port_layouts.reorders_gates(pair, old, use), is_open=use.op not in CELLS):
                return dataclasses.replace(pair, blocks=port_layouts.GATES[gates])
        if len(old.shape) != 2 or self._old.is_transposed(old.key):
            return pair
        # Joined kernels share an axis, as two heads on one flattened image do. Only that one is whole in each.
        height, width = joined_shape(pair.old, pair.joined_on)
        rows, columns = (
            images if sum(map(size_of, images)) == length and self._follows(name, True) else ()
            for name, images, length in (("rows", use.rows, height), ("columns", use.columns, width))
        )
        return dataclasses.replace(pair, rows=rows or self._as_an_image(weight, height), columns=columns)

    def _as_an_image(self, weight: Weight, height: int) -> Images:
        """A port may flatten its data with the channels first, before any weight shows that."""
        images = [each for each in self._old.images if size_of(each) == height and not _use(weight).follows]
        return (images[0],) if images and self._follows("data", False) else ()

    def _for_vector(self, weight: Weight) -> Iterator[Way]:
        use = _use(weight)
        own_kernel = next((key for key in use.beside if _is_kernel(self._new[key])), None)
        last = own_kernel or next(reversed(use.follows), None)
        kernel = self._by_new.get(last or "")
        if kernel is not None and (own_kernel or not kernel.is_plain):
            pair = self._bias_for(kernel, weight) if use.role in (BIAS, SECOND_BIAS) else None
            if pair is not None or own_kernel:
                yield from (Way((0,), pair), Way((1,), None)) if pair else ()
                return
        elif own_kernel:
            return
        holders = {self._old.weights[key].holder for key in self._partners(use.beside)} - {""}
        columns = kernel.columns if kernel and sum(map(size_of, kernel.columns)) == size_of(weight.shape) else ()
        for rank, old in self._by_distance(weight):
            if _may_be_one_vector(old, weight):
                is_frozen = weight.is_trainable and not old.is_trainable
                is_other = not port_layouts.may_be(role_by_name(old), use.role)
                against = _NO_PARTNER + 1 if _is_extra_scale(weight, old) else is_frozen or is_other
                pair = Pair({old.key: old.shape}, {weight.key: weight.shape}, columns=columns)
                yield Way((against, bool(holders) and old.holder not in holders, *rank, 0), pair)
        yield Way((_NO_PARTNER,), None)

    def _bias_for(self, kernel: Pair, weight: Weight) -> Pair | None:
        """It is laid out as the outputs of its kernel are."""
        olds = list(dict.fromkeys(filter(None, (self._old.bias_after(key, self._free) for key in kernel.old))))
        free = [each for each in self._new.values() if each.key not in self._by_new]
        biases = [each for each in free if _use(each).role in (BIAS, SECOND_BIAS)]
        news = [each for key in kernel.new for each in biases if _kernel_before(each, self._new) == key]
        news = news if weight in news and (len(kernel.new) > 1 or _use(weight).op in CELLS) else [weight]
        pair = port_layouts.of_biases(olds, news, kernel)
        old, use = self._old.weights[next(iter(kernel.old))], _use(self._new[next(iter(kernel.new))])
        if pair is None or not port_layouts.adds_forget_bias(kernel, old, use):
            return pair
        is_held = self._follows("forget bias", use.op in CELLS, is_open=True)
        return dataclasses.replace(pair, offsets=port_layouts.forget_bias(pair)) if is_held else pair


class Pairings:
    """All pairings, from the likeliest on."""

    def __init__(self, old: FirstUses, new: Mapping[str, Weight], names: Mapping[str, str], known: Sequence[Pair]):
        self._arguments = old, new, names, known
        self._likely: deque[dict[str, int]] = deque([{}])
        self._unlikely: deque[dict[str, int]] = deque()
        self._seen: set[frozenset[str]] = set()

    @property
    def has_likely_ones(self) -> bool:
        """Among those that are still to come."""
        return bool(self._likely)

    def likely(self) -> Iterator[Pairing]:
        """Those that the structure allows."""
        for choices, pairing in self._drawn_from(self._likely):
            for fork in _further_forks(pairing, choices):
                for way in range(1, fork.ways):
                    (self._likely if way < fork.likely else self._unlikely).append({**choices, fork.name: way})
            yield pairing

    def unlikely(self) -> Iterator[Pairing]:
        """Those that go against it at one fork."""
        return (pairing for _, pairing in self._drawn_from(self._unlikely))

    def _drawn_from(self, waiting: deque[dict[str, int]]) -> Iterator[tuple[dict[str, int], Pairing]]:
        while waiting:
            choices = waiting.popleft()
            pairing = Pairing(*self._arguments, choices)
            identity = frozenset(map(repr, pairing.pairs))
            if identity not in self._seen:
                self._seen.add(identity)
                yield choices, pairing


def _further_forks(pairing: Pairing, choices: Mapping[str, int]) -> list[Fork]:
    """Repeated blocks are mostly written alike, so one fork also stands for all of them."""
    forks = [fork for fork in pairing.forks.values() if fork.name not in choices]
    counts = Counter(_in_any_block(fork.name) for fork in forks)
    alike = {_in_any_block(fork.name): fork for fork in forks}
    return [
        fork._replace(name=name) for name, fork in alike.items() if counts[name] > 1 and name not in choices
    ] + forks


def _in_any_block(key: str) -> str:
    return re.sub(r"\d+", "*", key)


def _use(weight: Weight) -> Use:
    assert weight.use is not None
    return weight.use


def _is_kernel(weight: Weight) -> bool:
    return _use(weight).role in (KERNEL, RECURRENT)


def _may_be_one_vector(old: Weight, new: Weight) -> bool:
    """A moving statistic is paired only with another."""
    role, own = role_by_name(old), _use(new).role
    is_mixed = (own in (MEAN, VARIANCE) and old.is_trainable) or (role in (MEAN, VARIANCE) and old.layer)
    return port_layouts.squeezed(old.shape) == port_layouts.squeezed(new.shape) and (role == own or not is_mixed)


def _turn(weight: Weight) -> int:
    """Kernels are paired first, and last the vectors that only their place tells."""
    return 0 if _is_kernel(weight) else 1 if len(_use(weight).beside) > 1 else 2


def _kernel_before(bias: Weight, weights: Mapping[str, Weight]) -> str | None:
    use = _use(bias)
    return next((key for key in (*use.beside, *reversed(use.follows)) if _is_kernel(weights[key])), None)


def _is_extra_scale(new: Weight, old: Weight) -> bool:
    """Slim's batch norm has no scale and PyTorch's has one, which is not to take a shift or a statistic for its own."""
    if _use(new).role != GAMMA or role_by_name(old) == GAMMA:
        return False
    return bool(role_by_name(old)) or "bias" in old.leaf.lower() or (old.is_trainable and not new.is_trainable)
