"""Finds each variable's gradient in a training graph that is built already.

From the op that updates the variable, it walks back to the ops that `tf.gradients` made. It never crosses a
reduction, which is the only way that one variable's update reads another's gradient, as under a global norm.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, Callable, Iterable, Mapping, Sequence

from ..._tensorflow import graph_walk
from ..._tensorflow.core import branches_of
from ..._values.framework_types import Graph, Operation, Tensor, Variable
from .tap import refusal

_SEED = re.compile(r"(.*gradients(?:_\d+)?/)grad_ys_0(/.*)?")
_NOT_CROSSED = (
    "Sum",
    "Mean",
    "Max",
    "Min",
    "Prod",
    "All",
    "Any",
    "L2Loss",
    "Shape",
    "Size",
    "StridedSlice",
    "ZerosLike",
)


def gradients_in(update: Operation, loss: Tensor, variables: Sequence[Any], *, is_scaled: bool) -> list[list[Any]]:
    """For each variable: its gradient; or its rows and their indices; or nothing, if it is not updated."""
    ops = graph_walk.ancestors([], controls=[update]) - graph_walk.ancestors([loss])
    scopes = tuple({found.group(1) for found in map(_SEED.fullmatch, (op.name for op in ops)) if found})
    if len(scopes) != 1:
        raise refusal(f"its optimizer takes {len(scopes)} gradients of its own, not one")
    written_from = _writes(op for op in ops if not op.name.startswith(scopes))
    found = []
    for variable in variables:
        tensors = written_from.get(id(graph_walk.stand_in(variable, loss.graph)), [])
        edges = _walked_back(tensors, lambda tensor: tensor.op.name.startswith(scopes), ops, written_from)
        found.append(_parts(variable, edges, ops, is_scaled) if tensors else [])
    return found


def _writes(ops: Iterable[Operation]) -> dict[int, list[Any]]:
    """For each variable that these ops write to, by its handle's id: the tensors that they write from."""
    found: dict[int, list[Any]] = defaultdict(list)
    for op in ops:
        if op.type.endswith("If"):  # loss scaling updates inside one
            for branch in branches_of(op):
                _add_writes_inside(branch, list(op.inputs)[1:], found)
        else:
            for handle in graph_walk.written_handles([op]):
                found[id(handle)] += list(op.inputs)[1:]
    return found


def _add_writes_inside(branch: Graph, given: Sequence[Any], found: dict[int, list[Any]]) -> None:
    outer = {id(inner): tensor for inner, tensor in zip(branch.inputs, given)}
    ops = set(branch.get_operations())
    for handle, tensors in _writes(ops).items():
        edges = _walked_back(tensors, lambda tensor: id(tensor) in outer, ops, {})
        found[id(outer.get(handle))] += [outer[id(each)] for each in edges]


def _walked_back(
    tensors: Iterable[Any], is_goal: Callable[[Any], bool], within: set[Any], written_from: Mapping[int, list[Any]]
) -> list[Any]:
    """A sparse update reaches its variable through the optimizer's slots, so the walk goes on through those."""
    found, seen, pending = [], set(), list(tensors)
    while pending:
        tensor = pending.pop()
        if id(tensor) in seen or tensor.op not in within or tensor.dtype.is_bool:
            continue
        seen.add(id(tensor))
        if is_goal(tensor):
            found.append(tensor)
        elif tensor.op.type == "IdentityN":
            pending.append(tensor.op.inputs[tensor.value_index])
        elif tensor.op.type not in _NOT_CROSSED:
            pending += [*tensor.op.inputs, *written_from.get(id(tensor), ())]
    return found


def _parts(variable: Variable, edges: list[Any], ops: set[Any], is_scaled: bool) -> list[Any]:
    values = [tensor for tensor in edges if tensor.dtype.is_floating]
    indices = [tensor for tensor in edges if tensor.dtype.is_integer]
    if len(values) != 1 or len(indices) > 1 or not (indices or values[0].shape.is_compatible_with(variable.shape)):
        raise refusal(f"the update of {variable.name!r} does not come from one gradient")
    if is_scaled:
        values = [op.outputs[0] for op in values[0].consumers() if op in ops and op.type == "Mul"]
        if len(values) != 1:
            raise refusal(f"its optimizer clips the gradient of {variable.name!r} before it takes the loss scale out")
    return values + indices
