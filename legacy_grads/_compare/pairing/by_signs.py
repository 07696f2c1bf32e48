"""The first guess at a pairing. It needs no computation, so a program's weights are paired as they are made."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Callable, Iterable, Mapping, Sequence

from ..records.pairs import Pair
from ..records.steps import Weight
from . import by_hand

_SAME_LEAF = {"weights": "kernel", "weight": "kernel", "w": "kernel", "biases": "bias", "b": "bias"}
# The scopes that tf.layers, slim and Keras number in the order of their making.
_AUTOMATIC_SCOPE = re.compile(
    r"(^|/)(dense|(separable_)?conv(\dd)?(_transpose)?|fully_connected|batch_?norm(alization)?)(_\d+)?/", re.IGNORECASE
)

_Sign = Callable[[Weight, Weight], bool]


def first_guess(
    old: Iterable[Weight],
    new: Iterable[Weight],
    names: Mapping[str, str],
    known: Iterable[Pair] = (),
    *,
    only_mapped: bool = False,
) -> list[Pair]:
    """Pairs for the weights that `known` leaves free. `names` pairs keys, layers or scopes by hand."""
    olds, news, known = {each.key: each for each in old}, {each.key: each for each in new}, list(known)
    found = [pair for pair in by_hand.spelled_out(names, olds, news) if pair not in known]
    holders = {_holders_of(pair, olds, news) for pair in known + found}
    old_taken = {key for pair in known + found for key in pair.old}
    new_taken = {key for pair in known + found for key in pair.new}
    old_named, new_named = by_hand.names_in(names)
    free: dict[tuple[int, ...], list[Weight]] = defaultdict(list)
    for weight in olds.values():
        if weight.key not in old_taken:
            free[shape_of(weight)].append(weight)

    def is_allowed(one: Weight, other: Weight) -> bool:
        if one.key in old_named or other.key in new_named:
            return names.get(one.key) == other.key
        if one.holder in old_named or other.holder in new_named:
            return names.get(one.holder) == other.holder
        return not only_mapped

    def are_neighbours(one: Weight, other: Weight) -> bool:
        return (one.holder, other.holder) in holders and bool(one.holder) and _leaf(one) == _leaf(other)

    def pair_by(*signs: _Sign) -> None:
        for other in sorted(news.values(), key=lambda weight: len(weight.shape) < 2):  # a bias follows its kernel
            if other.key in new_taken:
                continue
            allowed = [one for one in free[shape_of(other)] if _fits(one, other) and is_allowed(one, other)]
            fitting = next(filter(None, ([one for one in allowed if sign(one, other)] for sign in signs)), None)
            if fitting:
                one = next((each for each in fitting if each.leaf == other.leaf), fitting[0])
                free[shape_of(other)].remove(one)
                new_taken.add(other.key)
                holders.add((one.holder, other.holder))
                found.append(plain_pair(one, other))

    pair_by(lambda one, other: one.holder in old_named and one.leaf == other.leaf)
    pair_by(lambda one, other: one.key in old_named or one.holder in old_named, _have_one_given_name)
    pair_by(
        lambda one, other: bool(other.kind) and (one.kind, one.rank) == (other.kind, other.rank),
        are_neighbours,
        _are_namesakes,
        lambda one, other: _leaf(one) == _leaf(other) and (one.kind == other.kind or not (one.kind and other.kind)),
        lambda one, other: one.is_trainable == other.is_trainable and (bool(other.shape) or other.is_trainable),
    )
    return found


def plain_pair(old: Weight, new: Weight) -> Pair:
    return Pair({old.key: old.shape}, {new.key: new.shape})


def is_sure(old: Weight, new: Weight, names: Mapping[str, str]) -> bool:
    """Whether the user has said that these two belong together, by a map or by one name."""
    return names.get(old.key) == new.key or names.get(old.holder) == new.holder or _have_one_given_name(old, new)


def shape_of(weight: Weight) -> tuple[int, ...]:
    """Without what differs between versions: axes of length one, and the second row of a GRU's bias."""
    shape = tuple(length for length in weight.shape if length != 1)
    return shape[1:] if weight.leaf.startswith("bias") and len(weight.shape) == 2 and weight.shape[0] == 2 else shape


def _fits(old: Weight, new: Weight) -> bool:
    is_same_size = [length for length in old.shape if length != 1] == [length for length in new.shape if length != 1]
    return is_same_size or (old.leaf.startswith("bias") and new.leaf.startswith("bias"))


def _holders_of(pair: Pair, old: Mapping[str, Weight], new: Mapping[str, Weight]) -> Sequence[str]:
    return old[next(iter(pair.old))].holder, new[next(iter(pair.new))].holder


def _leaf(weight: Weight) -> str:
    leaf = re.sub(r"_\d+$", "", weight.leaf).lower()
    return _SAME_LEAF.get(leaf, leaf)


def _are_namesakes(old: Weight, new: Weight) -> bool:
    """Outer scopes may be left out."""
    if not (old.is_named and new.is_named):
        return False
    if old.layer and new.layer:
        return old.layer == new.layer
    if old.holder and old.holder.rpartition("/")[2] == new.layer and _leaf(old) == _leaf(new):
        return True
    return f"/{old.key}".endswith(f"/{new.key}") or new.key.endswith(f"/{old.key}")


def _have_one_given_name(old: Weight, new: Weight) -> bool:
    return _are_namesakes(old, new) and not _AUTOMATIC_SCOPE.search(old.key)
