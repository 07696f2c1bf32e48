"""Copies part of a graph, op for op, onto the same variables and placeholders.

The copy computes exactly what the user built, gradient overrides included. But its random ops have streams
of their own, and the session has not yet seen its loops, so differentiating may still rewrite them.
"""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Iterable, Mapping, Sequence

from ..._tensorflow import graph_walk
from ..._tensorflow.core import copy_handle_data, tf
from ..._values.framework_types import Graph, Operation, Proto

_BRANCH_ATTRIBUTES = ("cond", "body", "then_branch", "else_branch", "branches")


class GraphCopy:
    def __init__(
        self, targets: Sequence[Any], fed: Sequence[Any], substitutes: Mapping[int, Any] | None = None
    ) -> None:
        """With `substitutes` for fed tensors and variable handles, by their ids, it goes on the current device."""
        self._substitutes = substitutes or {}
        self._scope = targets[0].graph.unique_name("copy")
        self._ops: dict[Any, Any] = {}
        self._contexts: dict[int, Any] = {}
        self._fed = {id(tensor) for tensor in fed}
        originals = [op for op in graph_walk.in_creation_order(_needed(targets, fed)) if not _is_shared(op)]
        self._read = {id(tensor) for tensor in (*targets, *(each for op in originals for each in op.inputs))}
        self._copy(originals)
        # Last, so that TensorFlow does not wire the new ops into the loops a second time.
        for op in originals:
            self._ops[op]._set_control_flow_context(self._context(op._get_control_flow_context()))

    def __getitem__(self, value: object) -> Any:
        """The copy of a tensor; the value itself if it is shared."""
        if id(value) in self._substitutes:
            return self._substitutes[id(value)]
        if isinstance(value, tf.Tensor) and value.op in self._ops and id(value) not in self._fed:
            return self._ops[value.op].outputs[value.value_index]
        return value

    def _copy(self, originals: list[Any]) -> None:
        pending = set(originals)
        back_edges = []
        for op in _in_dependency_order(originals):
            inputs = [self[tensor] for tensor in op.inputs]
            for position, tensor in enumerate(op.inputs):
                if tensor.op in pending and id(tensor) not in self._fed:  # a TF 1 loop, closed below
                    inputs[position] = inputs[0]
                    back_edges.append((op, position, tensor))
            new = self._ops[op] = self._copy_op(op, inputs)
            new._add_control_inputs([self._ops.get(other, other) for other in op.control_inputs])
            if getattr(op, "_gradient_function", None) is not None:
                new._gradient_function = op._gradient_function
            for old_output, new_output in zip(op.outputs, new.outputs):
                new_output.set_shape(old_output.shape)
                copy_handle_data(old_output, new_output)
            pending.remove(op)
        for op, position, tensor in back_edges:
            self._ops[op]._update_input(position, self[tensor])

    def _copy_op(self, op: Operation, inputs: list[Any]) -> Any:
        node = copy.deepcopy(op.node_def)
        self._rename_branches(node, op.graph)
        if "_num_original_outputs" in node.attr:
            node.attr["_num_original_outputs"].i = self._loop_variable_count(op)
        if "frame_name" in node.attr:
            node.attr["frame_name"].s = f"{self._scope}/".encode() + node.attr["frame_name"].s
        attributes = {key: value for key, value in node.attr.items() if key not in ("_class", "_output_shapes")}
        dtypes = [tensor.dtype for tensor in op.outputs]
        name = f"{self._scope}/{op.name}/"  # a name that ends in a slash is taken as it is
        with contextlib.nullcontext() if self._substitutes else op.graph.device(op.device or None):
            return op.graph.create_op(op.type, inputs, dtypes, name=name, attrs=attributes, op_def=op.op_def)

    def _loop_variable_count(self, op: Operation) -> int:
        """Once differentiated, a loop counts the lists that it fills for its gradient among its own variables.

        A second gradient would then carry zeros through each, which takes half as long again.
        """
        body = graph_walk.function_definition(op.graph, op.get_attr("body").name)
        count = op.get_attr("_num_original_outputs")
        while id(op.outputs[count - 1]) not in self._read and _only_accumulates(body, count - 1):
            count -= 1
        return count

    def _rename_branches(self, node: Proto, graph: Graph) -> None:
        """A loop's rewritten body is named after the old one, so two copies must not share it."""
        values = [node.attr[key] for key in _BRANCH_ATTRIBUTES if key in node.attr]
        for function in [each for value in values for each in (value.func, *value.list.func) if each.name]:
            definition = copy.deepcopy(graph_walk.function_definition(graph, function.name))
            function.name = definition.signature.name = f"{function.name}_{self._scope.replace('/', '_')}"
            for inner in definition.node_def:
                self._rename_branches(inner, graph)
            if graph_walk.function_definition(graph, function.name) is None:
                library = tf.compat.v1.GraphDef()
                library.library.function.extend([definition])
                tf.import_graph_def(library)

    def _context(self, context: Any) -> Any:
        """The copy of the Python object that tells `tf.gradients` about a TF 1 loop or branch."""
        if context is None:
            return None
        if id(context) not in self._contexts:
            new = self._contexts[id(context)] = copy.copy(context)
            graph = context.pivot.graph
            for name, value in vars(context).items():
                vars(new)[name] = self[value]
            new._name = f"{self._scope}/{context.name}"
            new._outer_context = self._context(context.outer_context)
            new._nested_contexts, new._context_stack = [], []
            new._values = {self[graph.as_graph_element(name)].name for name in context._values}
            new._external_values = {
                self[graph.as_graph_element(name)].name: self[inner]
                for name, inner in context._external_values.items()
                if inner.op in self._ops
            }
            for name in ("_loop_exits", "_loop_enters"):
                if name in vars(context):
                    vars(new)[name] = [self[tensor] for tensor in vars(context)[name] if tensor.op in self._ops]
        return self._contexts[id(context)]


def _needed(targets: Sequence[Any], fed: Sequence[Any]) -> set[Any]:
    """The ancestors of `targets`, and what else the gradient of a TF 1 loop or branch hangs on."""
    contexts = {op._get_control_flow_context() for op in graph_walk.ancestors(targets, fed)} - {None}
    pivots = [value for context in contexts for name, value in vars(context).items() if name.startswith("_pivot")]
    needed = graph_walk.ancestors([*targets, *(pivot for pivot in pivots if pivot is not None)], fed)
    # Backpropagation enters a loop through the exit of each of its variables, even one that nothing reads.
    for context in contexts:
        for tensor in getattr(context, "loop_exits", ()):
            switch = tensor.op.inputs[0].op
            if switch.inputs[0].op in needed:
                needed.update((tensor.op, switch))
    return needed


def _is_shared(op: Operation) -> bool:
    """Variables, tables, placeholders and plain constants."""
    if op.type.startswith("Placeholder"):
        return True
    return not len(op.inputs) and not op.control_inputs and not graph_walk.calls_function(op)


def _only_accumulates(body: Graph, position: int) -> bool:
    """Whether a loop's body pushes onto this variable, and never looks at it."""
    name = body.signature.input_arg[position].name
    kinds: list[str] = []
    while True:
        readers = [node for node in body.node_def if any(each.split(":")[0] == name for each in node.input)]
        if len(readers) != 1:
            return not readers and [kind for kind in kinds if kind != "Identity"] == ["TensorListPushBack"]
        name = readers[0].name
        kinds.append(readers[0].op)


def _in_dependency_order(ops: list[Operation]) -> Iterable[Any]:
    """Creation order is not enough: a TF 1 branch makes an op first, and its switches after."""
    remaining = set(ops)
    for first in ops:
        stack = [first]
        while stack:
            op = stack[-1]
            needs = [tensor.op for tensor in op.inputs if not tensor.op.type.endswith("NextIteration")]
            waiting = [other for other in needs + op.control_inputs if other in remaining]
            if op in remaining and waiting:
                stack += waiting
                continue
            stack.pop()
            if op in remaining:
                remaining.remove(op)
                yield op
