"""Makes variables of what a bare GraphDef holds: its variables' ops, or the constants that they were frozen into."""

from __future__ import annotations

import re
from typing import Any, Sequence

from numpy import ndarray

from ..._tensorflow.core import tf
from ..._values.framework_types import Proto
from .files import message
from .nodes import NodeTable, data_inputs

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_STATISTIC = re.compile(r"(moving|running|pop)_?(mean|var|std)|MovingAverage|renorm_|global_step", re.I)
_OF_AN_OPTIMIZER = re.compile(r"(training|SGD|RMSprop|Adagrad|Adadelta|Adam|Adamax|Nadam)(_\d+)?/")
_READ = re.compile(r".*/(read|ReadVariableOp)(_\d+)?")
_UNNAMED = re.compile(r"(Const|zeros|ones|zeros_like|ones_like)(_\d+)?")


def thaw(nodes: NodeTable) -> dict[str, ndarray]:
    """Turns frozen weights into the ops of variables, and returns their values."""
    readers, values = nodes.readers(), {}
    constants = [node for node in nodes.of_type("Const") if tf.as_dtype(node.attr["dtype"].type).is_floating]
    has_variables = bool(nodes.of_type(*VARIABLES))
    for node in constants:
        if not node.input and _was_a_variable(node, readers[node.name], by_its_read=has_variables):
            values[node.name] = tf.make_ndarray(node.attr["value"].tensor)
            node.op = "VariableV2"
            node.attr["shape"].shape.CopyFrom(node.attr.pop("value").tensor.tensor_shape)
    reads = {
        name: nodes.add(f"legacy_grads/{name}/read", "Identity", [name], T=nodes[name].attr["dtype"].type).name
        for name in values
    }
    nodes.redirect(reads, but=list(reads.values()))
    return values


def _was_a_variable(node: Proto, readers: Sequence[Any], by_its_read: bool) -> bool:
    """Freezing leaves the op that read the variable. Where a later tool took that out, the name tells."""
    if any(each.op == "Identity" and _READ.fullmatch(each.name) for each in readers):
        return True
    scope, _, leaf = node.name.rpartition("/")
    is_literal = _UNNAMED.fullmatch(leaf) or all(each.name == scope for each in readers)
    return not by_its_read and not is_literal and bool(node.attr["value"].tensor.tensor_shape.dim)


def is_trained(name: str, *, is_used: bool) -> bool:
    """Standalone Keras marks every variable as trainable: moving statistics, and its optimizer's too."""
    is_statistic = re.search(r"/moving_(mean|variance)(_\d+)?$", name)
    return not is_statistic and (is_used or not _OF_AN_OPTIMIZER.match(name))


def definitions(nodes: NodeTable, names: Sequence[str]) -> list[Any]:
    """A VariableDef for each of these ops. What it names is added."""
    statistics = set()
    for node in nodes.of_type("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"):
        for name in data_inputs(node)[3:]:
            while name in nodes and nodes[name].op in ("Identity", "ReadVariableOp"):
                name = nodes[name].input[0]
            statistics.add(name)
    found = []
    for name in names:
        dtype, is_resource = nodes[name].attr["dtype"].type, nodes[name].op == "VarHandleOp"
        start = nodes.add_placeholder(f"legacy_grads/{name}/value", dtype, nodes[name].attr["shape"].shape).name
        kinds = ("AssignVariableOp", "ReadVariableOp") if is_resource else ("Assign", "Identity")
        types = {"dtype" if is_resource else "T": dtype}
        definition = message("framework.variable", "VariableDef")
        definition.variable_name, definition.is_resource = f"{name}:0", is_resource
        definition.initializer_name = nodes.add(f"legacy_grads/{name}/assign", kinds[0], [name, start], **types).name
        definition.snapshot_name = nodes.add(f"legacy_grads/{name}/snapshot", kinds[1], [name], **types).name + ":0"
        definition.trainable = tf.as_dtype(dtype).is_floating and name not in statistics and not _STATISTIC.search(name)
        found.append(definition)
    return found
