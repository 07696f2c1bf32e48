"""Pairs the variables of a saved graph with the weights of a rewrite, whose names have often changed."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Callable, Hashable, Mapping

import numpy as np
from numpy import ndarray

from ..._values.names import listed

_SAME_LEAF = {"weights": "kernel", "weight": "kernel", "w": "kernel", "biases": "bias", "b": "bias"}


def scope_of(key: str) -> str:
    return key.rpartition("/")[0]


def _leaf(key: str) -> str:
    leaf = re.sub(r"_\d+$", "", key.rpartition("/")[2]).lower()
    return _SAME_LEAF.get(leaf, leaf)


def pair_weights(
    old: Mapping[str, ndarray], new: Mapping[str, ndarray], given: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """The new key for each old one, and notes. `given` pairs keys, or scopes and layers, by hand.

    Surer signs come first: equal values, names, a paired neighbour, a shape that no other has, and last the order.
    """
    pairs = {key: other for key, other in given.items() if key in old and other in new}
    sides = (old, new)

    def unpaired() -> list[list[str]]:
        taken = (pairs, set(pairs.values()))
        return [
            [key for key in side if key not in its and side[key].dtype.kind == "f"] for side, its in zip(sides, taken)
        ]

    def with_one_name() -> list[str]:
        ones, others = unpaired()
        return [key for key in ones if key in others]

    def pair_by(sign: Callable[[int, str], Hashable], *, in_order: bool = False) -> None:
        groups: dict[tuple[Hashable, Hashable], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, keys in enumerate(unpaired()):
            for key in keys:
                groups[sign(side, key), np.squeeze(sides[side][key]).shape][side].append(key)
        for (found, _), (ones, others) in groups.items():
            if found is not None and len(ones) == len(others) and (in_order or len(ones) == 1):
                pairs.update(zip(ones, others))

    def pair_within(scopes: Mapping[str, str]) -> None:
        def scope(side: int, key: str) -> str | None:
            return (scope_of(key) if side else scopes.get(scope_of(key))) or None

        pair_by(lambda side, key: scope(side, key) and (scope(side, key), _leaf(key)))
        pair_by(scope)

    def pair_neighbours() -> None:
        pair_within({scope_of(key): scope_of(other) for key, other in pairs.items()})

    pair_within(given)
    misfits = {scope_of(key) for key in old if key in new and np.squeeze(old[key]).shape != np.squeeze(new[key]).shape}
    is_same_graph = (set(old) <= set(new) or set(new) <= set(old)) and not misfits
    if not is_same_graph:  # automatic names may have been dealt out in another order
        pair_by(
            lambda side, key: (
                hash(sides[side][key].astype(np.float32).tobytes()) if np.unique(sides[side][key]).size > 1 else None
            )
        )
        pair_neighbours()
    pairs.update(
        (key, key)
        for key in with_one_name()
        if is_same_graph or not (re.search(r"_\d+/", key) or scope_of(key) in misfits)
    )
    pair_by(
        lambda side, key: (
            (scope_of(key).rpartition("/")[2], _leaf(key))
            if not re.search(r"(_\d+|^dense|^conv2d)$", scope_of(key))
            else None
        )
    )
    pair_neighbours()
    pair_by(lambda side, key: "" if sides[side][key].ndim > 1 else None)
    pair_neighbours()
    sure = set(pairs)
    pair_by(lambda side, key: _leaf(key), in_order=True)
    pair_by(lambda side, key: "", in_order=True)
    by_order = [f"{key}={other}" for key, other in pairs.items() if key not in sure]
    pairs.update((key, key) for key in with_one_name())  # the report then gives both shapes
    note = f"Weights of one shape were paired in order: {listed(by_order)}. If that is wrong, pass --map OLD=NEW."
    return pairs, [note] if by_order else []
