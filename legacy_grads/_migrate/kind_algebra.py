"""How lists and operators change the kinds of their operands."""

from __future__ import annotations

import functools
from typing import Iterable

from .classes import TAG
from .kind_tables import DATA, LAZY, NOTHING, RAW, SCORE, SHAPE, TENSOR, UNKNOWN, VARIABLE, WEIGHT, Kinds

_DEEPEST = 3


@functools.lru_cache(maxsize=None)
def names_in(kinds: Kinds, depth: int | None) -> frozenset[str]:
    return frozenset(kind for kind, level in kinds if depth in (None, level) and not kind.startswith(TAG))


@functools.lru_cache(maxsize=None)
def untagged(kinds: Kinds) -> Kinds:
    return frozenset(kind for kind in kinds if not kind[0].startswith(TAG))


@functools.lru_cache(maxsize=None)
def many(kinds: Kinds) -> Kinds:
    return frozenset((kind, min(depth + 1, _DEEPEST)) for kind, depth in kinds)


@functools.lru_cache(maxsize=None)
def element(kinds: Kinds) -> Kinds:
    # A dimension counts as a shape, and one score as several.
    inner = {(kind, max(depth - 1, 0)) for kind, depth in kinds if depth or kind in (SHAPE, SCORE)}
    return frozenset(inner) | computed([frozenset(kind for kind in kinds if not kind[1])])


def union(parts: Iterable[Kinds]) -> Kinds:
    return NOTHING.union(*parts)


def computed(operands: Iterable[Kinds], *, is_symbolic: bool = False) -> Kinds:
    return _computed_from(frozenset(operands), is_symbolic)


@functools.lru_cache(maxsize=None)
def _computed_from(operands: frozenset[Kinds], is_symbolic: bool) -> Kinds:
    """The result of an operator or, with `is_symbolic`, of a function of tensors. It only grows as they do."""
    names = [{kind for kind, _ in each} for each in operands]
    found = {TENSOR, RAW} if any(TENSOR in name for name in names) else set()
    if all(name - {TENSOR, RAW} for name in names):
        others = set().union(*names)
        found |= {LAZY} if is_symbolic or others & {LAZY, VARIABLE, WEIGHT} else set()
        found |= {UNKNOWN} & others
        if not is_symbolic and all(name - {TENSOR, RAW, LAZY, VARIABLE, WEIGHT} for name in names):
            found.add(DATA)
    return frozenset((kind, 0) for kind in found)
