"""Reads off a graph what one `Session.run` does."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, Sequence

from ..._tensorflow import graph_walk
from ..._tensorflow.core import graph_store, tf
from ..._values.framework_types import Graph, Operation, Tensor
from .derivations import Call, calls_in
from .optimizers import optimizers_behind

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_READS = (*_VARIABLES, "ReadVariableOp", "Identity", "Const", "NoOp", "IsVariableInitialized", "VarIsInitializedOp")
_APPLIES = re.compile("(Resource)?(Sparse)?Apply")
_SOURCES = ("IteratorGetNext", "QueueDequeue")


class Plan(NamedTuple):
    ops: set[Any]
    calls: list[Call]
    optimizers: list[Any]
    written: list[Any]  # the handles of variables
    held: list[Any]  # those of all the variables that it touches
    takes_batches: bool  # from iterators or queues
    sources: list[Any]  # their outputs, if those can be fed
    updates: bool  # whether it is a step that changes variables
    is_step: bool
    computes: bool  # False if it only reads or assigns variables


def plan_of(graph: Graph, targets: Sequence[Any], fetches: Sequence[Any], fed: Sequence[Any]) -> Plan:
    plans = graph_store(graph).setdefault("plans", {})
    key = tuple(tuple(each.name for each in group) for group in (targets, fetches, fed))
    if key not in plans:
        plans[key] = _planned(graph, targets, fetches, fed)
    return plans[key]


def _planned(graph: Graph, targets: Sequence[Any], fetches: Sequence[Any], fed: Sequence[Any]) -> Plan:
    ops = graph_walk.ancestors(fetches, fed, targets)
    calls = [call for call in calls_in(graph) if not ops.isdisjoint(call.ops)]
    applies = any(_APPLIES.match(op.type) for op in ops)
    written = graph_walk.written_handles(ops)
    updates = applies or bool(calls and written)
    numbers = [each for each in fetches if each.dtype.is_floating]
    behind = graph_walk.ancestors(numbers, fed) if calls and not updates else set()
    takes_batches = any(map(is_source, ops))
    has_data = takes_batches or any(each.shape.rank != 0 and not _is_assigned(each) for each in fed)
    calls_python = any("PyFunc" in op.type for op in ops)
    return Plan(
        ops,
        calls,
        optimizers_behind(graph, ops),
        written,
        [op.outputs[0] for op in ops if op.type in _VARIABLES],
        takes_batches,
        _sources(ops, targets, fetches, fed),
        updates,
        is_step=updates or any(not behind.isdisjoint(call.ops) for call in calls),
        computes=has_data or calls_python or (not written and any(op.type not in _READS for op in ops)),
    )


def is_source(op: Operation) -> bool:
    return op.type.startswith(_SOURCES) or ("PyFunc" in op.type and not op.inputs)


def _is_assigned(tensor: Tensor) -> bool:
    return any(op.type.startswith("Assign") for op in tensor.consumers())


def _sources(ops: set[Any], targets: Sequence[Any], fetches: Sequence[Any], fed: Sequence[Any]) -> list[Any]:
    """Only if they can be run first and then fed, without being run again."""
    found = [op for op in graph_walk.in_creation_order(ops) if is_source(op)]
    outputs = [each for op in found for each in op.outputs]
    if not found or any(each.dtype in (tf.variant, tf.resource) for each in outputs):
        return []
    is_apart = graph_walk.ancestors(fetches, [*fed, *outputs], targets).isdisjoint(found)
    return outputs if is_apart and not any(map(graph_walk.in_tf1_control_flow, outputs)) else []
