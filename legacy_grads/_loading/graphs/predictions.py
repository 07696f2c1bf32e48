"""Finds the outputs of a graph that has no signature to name them."""

from __future__ import annotations

import re
from typing import Any, Iterable, Sequence

from ..._tensorflow import graph_walk
from ..._tensorflow.core import tf
from ..._tensorflow.saved_graph import name_of
from ..._values.framework_types import Graph, Operation, Tensor
from .roles import GRADIENTS, reached

_PLUMBING = ("Switch", "Enter", "Exit", "NextIteration", "ZerosLike", "OnesLike")
_STEPWISE = ("Round", "Rint", "Floor", "Ceil", "Sign")
_AUTOMATIC = re.compile(r"(.*/)?(Identity|strided_slice|mul|add|concat|transpose|TensorArrayRead\w*)(_\d+)?")
_COPIES = ("Identity", "ReadVariableOp", "Enter", "RefEnter", "Switch", "RefSwitch")


def outputs(graph: Graph, inputs: Sequence[Any], weights: Sequence[Any], losses: Iterable[Any]) -> dict[str, Any]:
    """The ends of the forward pass, and what a loss compares with its labels, if no end stands for that."""
    ops = graph.get_operations()
    writers = {op for op in ops if graph_walk.is_write(op.type)}
    backward = {op for op in ops if GRADIENTS.fullmatch(op.name)} | writers
    backward |= reached(tensor for op in backward for tensor in op.outputs)
    forward = (reached(weights or inputs, _carries_gradient) & reached(inputs)) - backward
    forward = {op for op in forward if any(map(_carries_gradient, op.outputs))}
    ends = _ends(forward, writers)

    holders = {weight.op for weight in weights}
    weighted = {op for op in forward if any(_origin(each) in holders for each in op.inputs)}
    with_labels = reached(each for each in inputs if not reached([each]) & weighted)

    def weights_of(tensor: Tensor) -> set[Any]:
        return holders & graph_walk.ancestors([tensor])

    covered = [weights_of(each) for each in ends if each.op not in with_labels]
    compared = [
        each
        for each in _compared(forward & graph_walk.ancestors(losses), with_labels, weighted)
        if not any(weights_of(each) <= others for others in covered)
    ]
    covered += map(weights_of, compared)
    ends = [each for each in ends if not (_may_be_spare(each) and any(weights_of(each) < others for others in covered))]
    return {name_of(each): each for each in (*ends, *compared)}


def _carries_gradient(tensor: Tensor) -> bool:
    return tensor.op.type not in _STEPWISE and (tensor.dtype.is_floating or tensor.dtype in (tf.resource, tf.variant))


def _may_be_spare(tensor: Tensor) -> bool:
    """Layers leave tensors that nothing reads, such as a last state, and programs draw their feature maps."""
    return bool(_AUTOMATIC.fullmatch(tensor.op.name)) or any(op.type == "ImageSummary" for op in tensor.consumers())


def _origin(tensor: Tensor) -> Any:
    while tensor.op.type in _COPIES:
        tensor = tensor.op.inputs[0]
    return tensor.op


def _ends(forward: set[Any], writers: set[Any]) -> list[Any]:
    found = []
    for op in graph_walk.in_creation_order(forward):
        readers = [reader for output in op.outputs for reader in output.consumers()]
        is_last = not any(reader in forward or reader in writers for reader in readers)
        if is_last and _can_be_a_target(op.outputs[0]):
            found.append(op.outputs[0])
    return [each for each in found if not _is_sequence_of_a_loop(each)] or found


def _can_be_a_target(tensor: Tensor) -> bool:
    is_plumbing = tensor.op.type.endswith(_PLUMBING) or graph_walk.in_tf1_control_flow(tensor)
    return tensor.dtype.is_floating and not is_plumbing


def _is_sequence_of_a_loop(tensor: Tensor) -> bool:
    """`dynamic_rnn` gives one, whether or not the program reads it."""
    while tensor.op.type in ("Transpose", "ReverseSequence", "ReverseV2"):
        tensor = tensor.op.inputs[0]
    return tensor.op.type.startswith("TensorArrayGather")


def _compared(ops: set[Any], with_labels: set[Any], weighted: set[Any]) -> list[Any]:
    """The tensors that meet the labels. Of those that follow from each other, the first is the prediction."""
    meeting = [
        _before_the_loss(tensor, op, weighted)
        for op in graph_walk.in_creation_order(ops & with_labels)
        for tensor in op.inputs
        if tensor.op in ops and tensor.op not in with_labels and tensor.shape.ndims != 0
    ]
    later = reached(meeting, lambda tensor: tensor.op not in weighted) - weighted
    return [each for each in meeting if each.op not in later and _can_be_a_target(each)]


def _before_the_loss(tensor: Tensor, reader: Operation, weighted: set[Any]) -> Any:
    """A cross-entropy reshapes its logits, or clips its probabilities and takes their logarithm."""
    while tensor.op.type == "Reshape" and reader.type.endswith("CrossEntropyWithLogits"):
        tensor = tensor.op.inputs[0]
    earlier, has_log = tensor, False
    while earlier.op not in weighted and len(earlier.op.inputs):
        has_log |= earlier.op.type == "Log"
        if has_log and earlier.op.type in ("Softmax", "Sigmoid"):
            return earlier
        earlier = next((each for each in earlier.op.inputs if each.op.type != "Const"), earlier.op.inputs[0])
        if graph_walk.in_tf1_control_flow(earlier):
            break
    return tensor
