"""Reduces a side's operations to a graph of units. A unit is a layer or a kernel, with the vectors that follow it.

Two versions or a rewrite spell one computation with other ops, but its units stay the same.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from typing import Collection, Iterable, Sequence

from ..records.steps import ForwardOp, Weight
from .by_signs import shape_of
from .places import Node

_ACTIVATIONS = (
    "tanh",
    "sigmoid",
    "relu",
    "relu6",
    "leakyrelu",
    "elu",
    "selu",
    "softplus",
    "softsign",
    "softmax",
    "exp",
)
# The order of their inputs matters. By how the name of an op or of a layer begins.
_JOINS = {"concat": "concat", "sub": "sub", "realdiv": "div", "matmul": "dot", "batchmatmul": "dot", "einsum": "dot"}


@dataclasses.dataclass(eq=False)
class Unit:
    weights: list[Weight]
    reads: Collection[Unit] = ()
    is_transposed: bool = False
    activation: str = ""  # the first that its result goes through
    join: str = ""  # where its result first meets another unit's, as in "concat 1"

    @property
    def name(self) -> str:
        return self.weights[0].key

    def __post_init__(self) -> None:
        self.depth: int = 1 + max((unit.depth for unit in self.reads), default=0)

    def as_node(self, with_hint: bool) -> Node:
        shape = shape_of(self.weights[0])
        label = shape[::-1] if self.is_transposed else shape
        hint = (self.activation, self.join) if with_hint else None
        return Node(self.name, label, [unit.name for unit in self.reads], hint=hint)


def units_of(weights: Iterable[Weight], passes: Iterable[Sequence[ForwardOp]], trained: Collection[str]) -> list[Unit]:
    """In the order of the weights. One that no operation shows gets a unit without a place, if it is in `trained`."""
    by_key = {weight.key: weight for weight in weights}
    groups: dict[str, list[Weight]] = defaultdict(list)
    for weight in by_key.values():
        groups[weight.layer or weight.key].append(weight)
    units: list[Unit] = []
    for operations in passes:
        nearest: list[frozenset[Unit]] = []  # for each operation, the last units that its result came through
        for operation in operations:
            inputs = [nearest[at] for at in operation.reads]
            _note_hints(operation.kind.lower(), inputs)
            before = frozenset().union(*inputs)
            names = [by_key[key].layer or key for key in operation.weights if key in by_key]
            fresh = [groups.pop(name) for name in dict.fromkeys(names) if name in groups]
            made = [Unit(group, before, operation.is_transposed) for group in fresh if _has_matrix(group)]
            for group in (group for group in fresh if not _has_matrix(group)):
                if len(made or before) == 1:
                    next(iter(made or before)).weights += group
                else:
                    made.append(Unit(group, before))
            units += made
            nearest.append(frozenset(made) or before)
    units += _unplaced([group for group in groups.values() if any(weight.key in trained for weight in group)])
    positions = {key: at for at, key in enumerate(by_key)}
    return sorted(units, key=lambda unit: positions[unit.name])


def _unplaced(groups: Sequence[list[Weight]]) -> list[Unit]:
    """A bare vector goes with the kernel of its scope, if that has just one."""
    units = [Unit(group) for group in groups if _has_matrix(group)]
    for group in (group for group in groups if not _has_matrix(group)):
        neighbours = [unit for unit in units if unit.weights[0].holder == group[0].holder != ""]
        if len(neighbours) == 1:
            neighbours[0].weights += group
        else:
            units.append(Unit(group))
    return units


def _has_matrix(weights: Sequence[Weight]) -> bool:
    return any(len(weight.shape) > 1 for weight in weights)


def _note_hints(kind: str, inputs: Sequence[frozenset[Unit]]) -> None:
    join = next((name for start, name in _JOINS.items() if kind.startswith(start)), "")
    for position, units in enumerate(inputs):
        if len(units) == 1:
            (unit,) = units
            if kind in _ACTIVATIONS and not (unit.activation or unit.join):
                unit.activation = kind
            if join and len(set(inputs)) > 1 and not unit.join:
                unit.join = f"{join} {position}"
