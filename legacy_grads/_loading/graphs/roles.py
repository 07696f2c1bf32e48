"""Finds the inputs, the training flags and the losses of an imported graph."""

from __future__ import annotations

import re
from typing import Any, Callable, Iterable

from ..._tensorflow import graph_walk
from ..._tensorflow.core import tf
from ..._tensorflow.saved_graph import name_of
from ..._values.framework_types import Graph, Tensor

GRADIENTS = re.compile(r"(?:^|.*/)gradients(?:_\d+)?/(.*)")
_FLAG = re.compile(
    r"((is|in)_?)?(phase_?)?train(ing)?(_?(flag|mode|phase|now|pl|ph|placeholder))?|phase|(keras_)?learning_phase", re.I
)


def placeholders(graph: Graph) -> tuple[dict[str, Any], list[Any]]:
    """The inputs by name, and the training flags."""
    ops = [op for op in graph.get_operations() if op.type.startswith("Placeholder")]
    found = {op.name: op.outputs[0] for op in ops if not re.match(r"legacy_grads/|save(_\d+)?/", op.name)}
    flags = [found.pop(name) for name, tensor in list(found.items()) if _is_training_flag(tensor)]
    inputs = {}
    for name, tensor in found.items():
        scope, _, part = name.rpartition("/")
        if part not in ("indices", "values", "shape") or not all(
            f"{scope}/{each}" in found for each in ("indices", "values")
        ):
            inputs[name] = tensor
        elif part == "values":
            inputs[scope] = tf.SparseTensor(found[f"{scope}/indices"], tensor, _sparse_shape(graph, scope))
    return inputs, flags


def _sparse_shape(graph: Graph, scope: str) -> Any:
    """A shape that is wholly known is a constant, which freezing may have pruned."""
    try:
        return graph.get_tensor_by_name(f"{scope}/shape:0")
    except KeyError:
        return tf.compat.v1.placeholder(tf.int64, [None], f"{scope}/shape")


def _is_training_flag(tensor: Tensor) -> bool:
    """One that is called so; or one that, when it is true, turns on dropout or batch statistics."""
    if tensor.dtype != tf.bool or tensor.shape.ndims:
        return False
    if _FLAG.fullmatch(re.sub(r"_\d+$", "", tensor.op.name.rpartition("/")[2])):
        return True
    copies = reached([tensor], lambda each: each.op.type in ("Identity", "Squeeze"))
    taken = [op.outputs[1] for op in copies if op.type.endswith("Switch")]
    if any("/moments/" in each.op.inputs[0].name and each.consumers() for each in taken):
        return True
    inside = reached(taken, lambda each: each.op.type != "Merge")
    return any(
        graph_walk.is_random(op.type)
        or "/moments/" in op.name
        or (op.type.startswith("FusedBatchNorm") and op.get_attr("is_training"))
        for op in inside
    )


def reached(tensors: Iterable[Any], follows: Callable[[Any], bool] = lambda tensor: True) -> set[Any]:
    """The ops that read `tensors`, and those that read each output of theirs that `follows` accepts."""
    found: set[Any] = set()
    pending = list(tensors)
    while pending:
        for op in pending.pop().consumers():
            if op not in found:
                found.add(op)
                pending += filter(follows, op.outputs)
    return found


def losses(graph: Graph) -> dict[str, Any]:
    """What training differentiated. The ops of a gradient are named after the op that they belong to."""
    found = {}
    for op in graph.get_operations():
        start = GRADIENTS.fullmatch(op.name)
        if not start or not re.fullmatch(r"Fill|grad_ys_0", start.group(1)):
            continue
        scope = op.name[: start.start(1)]
        for reader in graph_walk.in_creation_order(op.outputs[0].consumers())[:1]:
            forward = re.match(r"(.*)_grad(_\d+)?/", reader.name[len(scope) :])
            try:
                tensor = graph.get_tensor_by_name(f"{forward and forward.group(1)}:0")
            except KeyError:
                continue
            if tensor.dtype.is_floating and tensor.shape.ndims in (0, None):
                found[name_of(tensor)] = tensor
    return found
