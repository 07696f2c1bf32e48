"""Reads off a graph what one `Session.run` does."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any, NamedTuple, Sequence

from ..._tensorflow import graph_walk
from ..._tensorflow.core import graph_store, tf
from ..._values.framework_types import Graph, Operation, Tensor
from .derivations import Call, calls_in
from .optimizers import optimizers_behind

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_READS = (*VARIABLES, "ReadVariableOp", "Identity", "Const", "NoOp", "IsVariableInitialized", "VarIsInitializedOp")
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
    dequeues: bool
    results: list[int]  # the positions of the fetches that are compared as an evaluation
    racing: list[tuple[Any, list[Any]]]  # each counter's handle, with the reads that race with its increment
    contested: list[tuple[Any, list[Any]]]  # the same for weights, where one update races with another's gradients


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
    is_step = updates or any(not behind.isdisjoint(call.ops) for call in calls)
    takes_batches = any(map(is_source, ops))
    has_data = takes_batches or any(each.shape.rank != 0 and not _is_assigned(each) for each in fed)
    calls_python = any("PyFunc" in op.type for op in ops)
    return Plan(
        ops,
        calls,
        optimizers_behind(graph, ops),
        written,
        [op.outputs[0] for op in ops if op.type in VARIABLES],
        takes_batches,
        _sources(ops, targets, fetches, fed),
        updates,
        is_step=is_step,
        computes=has_data or calls_python or (not written and any(op.type not in _READS for op in ops)),
        dequeues=any("Dequeue" in op.type for op in ops),
        results=[
            at
            for at, each in enumerate(fetches)
            if (updates or not is_step) and _is_result(each, fed, calls if updates else None)
        ],
        racing=_racing(ops, written, fetches) if updates else [],
        contested=_contested(ops, written, fetches) if updates and len(calls) > 1 else [],
    )


def _is_result(fetch: Tensor, fed: Sequence[Any], calls: list[Call] | None) -> bool:
    """Whether it is computed from weights. With the `calls` of a step, it must also be there before the update."""
    ops = graph_walk.ancestors([fetch], fed)
    has_weights = any(op.type in VARIABLES and op.get_attr("dtype").is_floating for op in ops)
    if not has_weights or all(op.type in _READS for op in ops) or any("Initialized" in op.type for op in ops):
        return False
    if calls is None:
        return True
    if any(fetch is target for call in calls for target in call.targets) or not all(
        ops.isdisjoint(call.ops) for call in calls
    ):
        return False
    later = ops - graph_walk.ancestors([each for call in calls for each in call.tensors], fed)
    return not any(graph_walk.without_identities(each).op.type in VARIABLES for op in later for each in op.inputs)


def reads_of(handle: Tensor, ops: set[Any]) -> list[Any]:
    return [op.outputs[0] for op in handle.consumers() if op in ops and op.type in ("Identity", "ReadVariableOp")]


def _racing(ops: set[Any], written: Sequence[Any], fetches: Sequence[Any]) -> list[tuple[Any, list[Any]]]:
    found = []
    for handle in (each for each in written if each.op.type in VARIABLES and each.op.get_attr("dtype").is_integer):
        writes = [op for op in handle.consumers() if op in ops and graph_walk.is_write(op.type)]
        before = graph_walk.ancestors([], (), writes)
        reads = _early_reads(handle, ops, _following(writes, ops), fetches)
        found.append((handle, [read for read in reads if not before.issuperset(_users(read, ops))]))
    return [each for each in found if each[1]]


def _contested(ops: set[Any], written: Sequence[Any], fetches: Sequence[Any]) -> list[tuple[Any, list[Any]]]:
    later = _following([op for op in ops if _APPLIES.match(op.type)], ops)
    return [(handle, _early_reads(handle, ops, later, fetches)) for handle in written]


def _early_reads(handle: Tensor, ops: set[Any], later: set[Any], fetches: Sequence[Any]) -> list[Any]:
    """Those that can be fed the value from before the run."""
    return [
        read
        for read in reads_of(handle, ops)
        if later.isdisjoint(_users(read, ops))
        and read.graph.is_feedable(read)
        and all(read is not each for each in fetches)
    ]


def _users(read: Tensor, ops: set[Any]) -> list[Any]:
    """What reads a reference variable shares its memory, so it is the consumers that must come in time."""
    return [read.op] if read.op.type == "ReadVariableOp" else [op for op in read.consumers() if op in ops]


def _following(firsts: Sequence[Any], ops: set[Any]) -> set[Any]:
    """The ops that wait for any of the first."""
    waiting = defaultdict(list)
    for op in ops:
        for earlier in (*(each.op for each in op.inputs), *op.control_inputs):
            waiting[earlier].append(op)
    found: set[Any] = set()
    pending = list(firsts)
    while pending:
        fresh = [op for op in waiting[pending.pop()] if op not in found]
        found.update(fresh)
        pending += fresh
    return found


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
