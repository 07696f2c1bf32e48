"""Reads the ops of a forward pass off a graph, or hears them run in eager mode."""

from __future__ import annotations

import contextlib
from typing import Callable, Iterable, NamedTuple, Optional, Sequence

import numpy as np

from ..._compare.records.steps import ForwardOp
from ..._keras.layer_tree import is_variable
from ..._tensorflow import graph_walk
from ..._tensorflow.core import eager_tensor_class, internal, tf
from ..._values.framework_types import Function, Graph, Operation, Tensor, Tensors
from ..wiring import Wiring
from .variables import Variables, handle_of

KeyOf = Callable[[Tensor], Optional[str]]  # the weight that a handle stands for


class _Op(NamedTuple):
    kind: str
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    transposes_b: bool


def in_graph(targets: Sequence[Tensor], key_of: KeyOf) -> list[ForwardOp]:
    captured: dict[int, Tensor] = {}
    graph = targets[0].graph
    while graph is not None:  # a function has a placeholder for each handle
        inner, outer = getattr(graph, "internal_captures", ()), getattr(graph, "external_captures", ())
        captured.update(zip(map(id, inner), outer))
        graph = getattr(graph, "outer_graph", None)

    def key_behind(tensor: Tensor) -> str | None:
        while id(tensor) in captured and key_of(tensor) is None:
            tensor = captured[id(tensor)]
        return key_of(tensor)

    return _listed(map(_of_graph, graph_walk.in_creation_order(graph_walk.ancestors(targets))), key_behind)


def _of_graph(op: Operation) -> _Op:
    # The op by which a tensor enters a TF 1 loop is made after the one that needs it.
    inputs = [each.op.inputs[0] if each.op.type == "Enter" else each for each in op.inputs]
    if op.type == "Exit":  # what a TF 1 loop computes reaches its exit only by the way back to its start
        merge = op.inputs[0].op.inputs[0].op
        inputs += merge.inputs
    return _Op(op.type, inputs, op.outputs, op.type == "MatMul" and op.get_attr("transpose_b"))


class EagerOps:
    """Keeps each op that runs between `listen` and `stop`."""

    def __init__(self) -> None:
        self._ops: list[_Op] = []
        self._listening = contextlib.ExitStack()

    def listen(self) -> None:
        self._ops, self._listening = [], heard_by(self._hear)

    def stop(self) -> None:
        self._listening.close()

    def behind(self, targets: Sequence[Tensor], variables: Variables) -> list[ForwardOp]:
        needed, ops = set(map(id, targets)), []
        for op in reversed(self._ops):
            if not needed.isdisjoint(map(id, op.outputs)):
                needed.update(map(id, op.inputs))
                ops.append(op)
        computed = {id(tensor) for op in ops for tensor in op.outputs}

        def key_of(tensor: Tensor) -> str | None:
            if is_variable(tensor):
                return variables.key_by_handle(handle_of(tensor))
            is_tensor = isinstance(tensor, eager_tensor_class())
            if id(tensor) in computed or not is_tensor:
                return None
            # An op that is given a variable reads it unheard.
            return variables.key_by_value(tensor) if tensor.dtype.is_floating else variables.key_by_handle(tensor)

        return _listed(reversed(ops), key_of)

    def forget(self) -> None:
        self._ops = []

    def _hear(
        self,
        kind: str | bytes,
        inputs: Tensors,
        attributes: Sequence[object],
        outputs: Tensors,
        op_name: str | None = None,
        graph: Graph = None,
    ) -> None:
        if graph is None:
            flat = attributes or ()
            transposes_b = bool(dict(zip(flat[::2], flat[1::2])).get("transpose_b"))
            self._ops.append(_Op(tf.compat.as_str(kind), tf.nest.flatten(inputs), list(outputs), transposes_b))


def heard_by(callback: Function) -> contextlib.ExitStack:
    """Until the result is closed, TensorFlow tells the callback of each op."""
    callbacks, stack = internal("framework.op_callbacks"), contextlib.ExitStack()
    if hasattr(callbacks, "add_op_callback"):
        callbacks.add_op_callback(callback)
        stack.callback(callbacks.remove_op_callback, callback)
    else:
        stack.enter_context(callbacks.op_callback(callback))
    return stack


def _listed(ops: Iterable[_Op], key_of: KeyOf) -> list[ForwardOp]:
    wiring = Wiring()
    for op in ops:
        for tensor in op.inputs:
            key = key_of(tensor)
            if key is not None:
                wiring.add_weight(id(tensor), key)
        outputs = [id(tensor) for tensor in op.outputs if not (tensor.dtype.is_integer or tensor.dtype.is_bool)]
        others = [tensor for tensor in op.inputs if not wiring.knows(id(tensor))]
        if outputs and len(others) < len(op.inputs) and op.kind not in ("ZerosLike", "OnesLike"):
            takes_data = "Gather" in op.kind or any(map(_is_data, others))
            transposes = op.transposes_b or (op.kind == "Transpose" and not _keeps_order(op.inputs[1]))
            wiring.add(op.kind, list(map(id, op.inputs)), outputs, takes_data=takes_data, transposes=transposes)
    return wiring.operations


def _keeps_order(axes: Tensor) -> bool:
    """`tensordot` transposes a kernel even so."""
    known = tf.get_static_value(axes) if tf.is_tensor(axes) else axes
    return known is not None and np.array_equal(known, np.arange(np.size(known)))


def _is_data(tensor: Tensor) -> bool:
    dtype = getattr(tensor, "dtype", None)
    return isinstance(dtype, tf.DType) and (dtype == tf.variant or (dtype.is_floating and tensor.shape.ndims != 0))
