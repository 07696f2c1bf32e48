"""The old side's weights in the order of their first use, each with the kernels that come before it."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Collection

from ..records.pairs import size_of
from ..records.ports import BETA, CONVOLUTION, DECONVOLUTION, EMBEDDING, GAMMA, LINEAR, MEAN, VARIANCE
from ..records.steps import ForwardOp, Step, Weight

_ROLES = {GAMMA: "gamma|scale|gain", BETA: "beta|offset", MEAN: "mean", VARIANCE: r"variance|(^|_)var($|_)"}

_OPS = {DECONVOLUTION: "BackpropInput", CONVOLUTION: r"Conv[23]D|Conv2d", EMBEDDING: "Gather", LINEAR: "MatMul|Einsum"}
_MOST_USES = 4


def role_by_name(weight: Weight) -> str:
    """Of a vector that belongs to a normalisation."""
    # Keras 2.2.4 makes every variable trainable.
    roles = (GAMMA, BETA) if weight.is_trainable and not weight.leaf.startswith("moving_") else _ROLES
    is_vector = sum(length > 1 for length in weight.shape) < 2
    return next((role for role in roles if is_vector and re.search(_ROLES[role], weight.leaf.lower())), "")


def may_be_kernel(weight: Weight) -> bool:
    """The bias of Keras's GRU has two axes, and so has that of its attention."""
    return len(weight.shape) > 1 and not (weight.layer and weight.leaf.startswith("bias"))


class FirstUses:
    def __init__(self) -> None:
        self.weights: dict[str, Weight] = {}
        self.images: list[tuple[int, int]] = []  # the places and channels of those in its data
        self._before: dict[str, frozenset[str]] = {}  # for each weight that an op has taken
        self._all_before: dict[str, set[frozenset[str]]] = defaultdict(set)  # the same for each of its first uses
        self._ops: dict[str, str] = {}
        self._transposed: set[str] = set()

    def add(self, step: Step) -> None:
        self.weights.update((weight.key, weight) for weight in step.weights)
        shapes = (each.shape for each in step.data.values() if each.ndim > 2 and each.shape[-1] > 1)
        self.images = [((size_of(shape[1:-1])), shape[-1]) for shape in shapes]
        behind: list[frozenset[str]] = []
        for operation in step.operations:
            inputs = sorted((behind[at] for at in operation.reads), key=len, reverse=True) or [frozenset()]
            before = inputs[0] if all(each <= inputs[0] for each in inputs[1:]) else inputs[0].union(*inputs)
            behind.append(self._after(operation, before))

    def _after(self, operation: ForwardOp, before: frozenset[str]) -> frozenset[str]:
        keys = [key for key in operation.weights if key in self.weights]
        kernels = {key for key in keys if may_be_kernel(self.weights[key])}
        after = before if kernels <= before else before | kernels
        for key in (key for key in keys if len(self._all_before[key]) < _MOST_USES):
            self._all_before[key].add(before if key in kernels else after)
        for key in (key for key in keys if key not in self._before):
            self._ops[key] = next(
                (op for op, kinds in _OPS.items() if key in kernels and re.search(kinds, operation.kind)), ""
            )
            self._before[key] = before if key in kernels else after
            self._transposed.update([key] if operation.is_transposed else [])
        return after

    def in_order(self) -> list[str]:
        """A layer's weights stay in the order of their making, and those that no op has taken yet come last."""
        positions: dict[str, int] = {}
        for at, key in enumerate(self._before):
            positions.setdefault(self.weights[key].layer or key, at)
        return sorted(self.weights, key=lambda key: positions.get(self.weights[key].layer or key, len(self._before)))

    def is_transposed(self, key: str) -> bool:
        return key in self._transposed

    def distance(self, key: str, op: str, before: Collection[str]) -> tuple[int, int, int]:
        """Whether another kind of op takes that weight; how many of these kernels do not come before it; and how many
        others do."""
        weight = self.weights[key]
        if key not in self._before:  # then only the order of making tells
            return 0, 0, len(self.weights) + list(self.weights).index(key)

        def apart(own: frozenset[str]) -> tuple[int, int]:
            others = [
                each for each in own.symmetric_difference(before) if not _share_a_cell(self.weights[each], weight)
            ]
            return sum(each not in own for each in others), sum(each in own for each in others)

        is_other = op in _OPS and self._ops[key] not in ("", op)
        return (is_other, *min(map(apart, self._all_before[key])))

    def bias_after(self, key: str, free: Collection[str]) -> Weight | None:
        """The vector that is added to this kernel's outputs."""
        kernel, keys = self.weights[key], list(self.weights)
        later = keys[keys.index(key) + 1 :] + keys[: keys.index(key)]
        vectors = [self.weights[each] for each in later if each in free and _may_be_bias(self.weights[each], kernel)]
        placed = (each for each in vectors if self._comes_next(each.key, key))
        unplaced = (each for each in vectors if not {key, each.key} <= self._before.keys() and each.key == later[0])
        neighbours = (each for each in vectors if each.holder == kernel.holder != "" and "bias" in each.leaf)
        return next(placed, None) or next(neighbours, None) or next(unplaced, None)

    def _comes_next(self, vector: str, kernel: str) -> bool:
        """With no kernel of another layer in between."""
        layer = self.weights[vector].layer
        if layer and self.weights[kernel].layer not in ("", layer):
            return False
        before = self._before.get(vector, frozenset())
        between = (each for each in before if kernel in self._before[each])
        return kernel in before and all(_share_a_cell(self.weights[each], self.weights[kernel]) for each in between)


def _share_a_cell(one: Weight, other: Weight) -> bool:
    """Versions differ in which of a recurrent layer's weights their ops take first."""
    return one.layer == other.layer and bool(re.search("LSTM|GRU|RNN|Bidirectional", one.kind))


def _may_be_bias(vector: Weight, kernel: Weight) -> bool:
    lengths = tuple(length for length in vector.shape if length != 1) or (1,)
    outputs = (kernel.shape[-1:], kernel.shape[-2:-1], kernel.shape[-2:], ((size_of(kernel.shape[-2:])),))
    is_named = vector.leaf.startswith("bias")
    fits = lengths in outputs[: 4 if is_named else 2] or (is_named and lengths == (2, kernel.shape[-1]))
    return fits and not role_by_name(vector) and vector.is_trainable == kernel.is_trainable
