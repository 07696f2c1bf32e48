"""Pairs each weight of the new side with one of the old side, at the moment that it is made."""

from __future__ import annotations

from typing import Callable, Mapping

import numpy as np
from numpy import ndarray

from ..records.steps import Weight


class Pairing:
    def __init__(self, names: Mapping[str, str]) -> None:
        self.old: dict[str, Weight] = {}
        self.partners: dict[str, Weight] = {}  # the new side's weights, by the old side's keys
        self.old_keys: dict[str, str] = {}  # by the new side's
        self.by_order: list[str] = []  # the old keys of those that nothing but order and shape paired
        self._names = names

    def pair(self, new: Weight) -> str | None:
        """Returns the partner's key."""
        names = self._names
        free = [each for key, each in self.old.items() if key not in self.partners and _fits(each, new)]
        if new.key in names.values():
            free = [each for each in free if names.get(each.key) == new.key]
        elif new.layer in names.values():
            free = [each for each in free if names.get(_holder(each)) == new.layer and each.key not in names]
        else:
            free = [each for each in free if each.key not in names and _holder(each) not in names]
        is_mapped = new.key in names.values() or new.layer in names.values()
        rules: list[Callable[[Weight], bool]] = [
            lambda old: is_mapped or (old.is_named and new.is_named and _is_namesake(old, new)),
            lambda old: bool(new.kind) and (old.kind, old.rank) == (new.kind, new.rank),
            lambda old: old.leaf == new.leaf and (old.kind == new.kind or not (old.kind and new.kind)),
            lambda old: old.is_trainable == new.is_trainable and (bool(new.shape) or new.is_trainable),
        ]
        for rule in rules:
            found = list(filter(rule, free))
            if found:
                old = next((each for each in found if each.leaf == new.leaf), found[0])
                self.partners[old.key], self.old_keys[new.key] = new, old.key
                self.by_order += [old.key] * (rule in rules[2:] and old.key != new.key)
                return old.key
        return None


def _holder(weight: Weight) -> str:
    return weight.layer or weight.key.rpartition("/")[0]


def _is_namesake(old: Weight, new: Weight) -> bool:
    """Outer scopes may be left out."""
    if old.layer and new.layer:
        return old.layer == new.layer
    return f"/{old.key}".endswith(f"/{new.key}") or new.key.endswith(f"/{old.key}")


def _fits(old: Weight, new: Weight) -> bool:
    ones, others = sorted(([length for length in each.shape if length != 1] for each in (old, new)), key=len)
    is_gru_bias = old.leaf.startswith("bias") and new.leaf.startswith("bias") and others == [2, *ones]
    return ones == others or is_gru_bias


def as_weight(value: ndarray, shape: tuple[int, ...]) -> ndarray:
    """In the other side's shape. A GRU has either one row of biases, or two whose sum acts as that row."""
    size = int(np.prod(shape))
    if value.size != size:
        value = np.stack([value, np.zeros_like(value)]) if value.size < size else value.sum(0)
    return value.reshape(shape)


def as_gradient(value: ndarray, shape: tuple[int, ...]) -> ndarray:
    size = int(np.prod(shape))
    if value.size != size:
        value = np.stack([value, value]) if value.size < size else value[0]
    return value.reshape(shape)
