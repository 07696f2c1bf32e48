"""Rewrites a graph, op for op, to compute in float64.

It works on the ops of the forward and the backward pass together. So it needs no help from the model: a dtype that
the user's own code spells out is widened like any other.
"""

from __future__ import annotations

import copy
import functools
from typing import Any, Callable, Collection, Iterable, Iterator

from ...._tensorflow import graph_walk
from ...._tensorflow.core import internal, tf
from ...._values.framework_types import DType, Graph, Proto
from . import fused_batch_norm, kinks

# These see their inputs rounded as they were. So what was an exact tie stays one, as 255 * (1 / 255) == 1 does,
# while both sides now round the same number.
_DECISIONS = {"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "ArgMax", "ArgMin"}
_DECISIONS |= {"Floor", "Ceil", "Round", "Rint", "Bitcast"}
# Hints that name a dtype, a place or a compiler.
_HINTS = ("_class", "_output_shapes", "_input_shapes", "_handle_", "_Xla", "_construction_context", "api_")


class Widening:
    def __init__(self, graph: Graph, narrow: Collection[str], shakes_kinks: bool) -> None:
        """`narrow` names the dtypes to widen. With `shakes_kinks`, each run takes its own branch at a kink."""
        self.narrow_ops: set[str] = set()  # the types of op that have no float64 kernel
        self._graph = graph
        self._shakes_kinks = shakes_kinks
        self._wide = {tf.as_dtype(name).as_datatype_enum: tf.float64.as_datatype_enum for name in narrow}
        self._wide[tf.complex64.as_datatype_enum] = tf.complex128.as_datatype_enum
        self._functions: dict[str, Any] = {}
        self._stand_ins: dict[str, str] = {}

    def dtype(self, dtype: DType) -> Any:
        number = tf.as_dtype(dtype).base_dtype.as_datatype_enum
        return tf.as_dtype(self._wide.get(number, number))

    def graph_def(self, nodes: Iterable[Any]) -> Any:
        """The widened nodes, with the functions that they call."""
        result = tf.compat.v1.GraphDef(versions=self._graph.graph_def_versions)
        result.node.extend(nodes)
        for node in result.node:
            self._widen(node)
        result.library.function.extend(self._functions.values())
        return result

    def _widen(self, node: Proto) -> None:
        _drop_hints(node.attr)
        node.ClearField("device")
        _clear(node, "experimental_type")
        for name in graph_walk.function_names(node):
            self._add_function(name)
        if self._add_function(node.op):
            return
        signature = _signature(self._graph, node.op)
        for attribute in signature.attr:
            if attribute.name not in node.attr and attribute.HasField("default_value"):
                node.attr[attribute.name].CopyFrom(attribute.default_value)
        if node.op in fused_batch_norm.FORMULAS:
            self._call_instead(
                node, signature, functools.partial(self._in_plain_ops, fused_batch_norm.FORMULAS[node.op])
            )
            return
        if node.op not in _DECISIONS and not graph_walk.is_random(node.op):
            if self._has_wide_kernel(node, signature):
                self._widen_attributes(node)
            if self._is_narrow(node, signature) and not node.op.startswith("TensorArray"):  # its float is a token
                self.narrow_ops.add(node.op)
        if self._is_narrow(node, signature):
            self._call_instead(node, signature, self._between_casts)
        elif self._shakes_kinks and node.op in kinks.DECIDING_INPUT:
            self._call_instead(node, signature, functools.partial(self._in_plain_ops, kinks.shaken))

    def _is_narrow(self, node: Proto, signature: Proto) -> bool:
        return any(dtype in self._wide for _, _, dtype in _tensors([*signature.input_arg, *signature.output_arg], node))

    def _widen_attributes(self, node: Proto) -> None:
        for value in node.attr.values():
            if value.HasField("type"):
                value.type = self._wide.get(value.type, value.type)
            elif value.HasField("list"):
                value.list.type[:] = [self._wide.get(each, each) for each in value.list.type]
            elif value.HasField("tensor") and value.tensor.dtype in self._wide:
                array = tf.make_ndarray(value.tensor).astype(self.dtype(value.tensor.dtype).as_numpy_dtype)
                value.tensor.CopyFrom(tf.make_tensor_proto(array))

    def _add_function(self, name: str) -> bool:
        """False if the name is that of an op."""
        if name not in self._functions:
            original = graph_walk.function_definition(self._graph, name)
            if original is None:
                return False
            function = self._functions[name] = copy.deepcopy(original)
            _drop_hints(function.attr)
            _clear(function, "arg_attr")
            for argument in (*function.signature.input_arg, *function.signature.output_arg):
                argument.type = self._wide.get(argument.type, argument.type)
                _clear(argument, "handle_data", "experimental_full_type")
            for node in function.node_def:
                self._widen(node)
        return True

    def _has_wide_kernel(self, node: Proto, signature: Proto) -> bool:
        def allows(rule: Proto) -> bool:
            allowed, given = rule.allowed_values.list.type, node.attr[rule.name]
            wanted = [given.type] if given.HasField("type") else given.list.type
            return not allowed or all(self._wide.get(each, each) in allowed for each in wanted)

        kernels = _cpu_kernels(node.op)
        return all(map(allows, signature.attr)) and (
            not kernels or any(all(map(allows, kernel.constraint)) for kernel in kernels)
        )

    def _call_instead(self, node: Proto, signature: Proto, define: Callable[[Any, Any], Any]) -> None:
        """Turns the node into a call of a function, whose outputs are named as the op's were."""
        key = f"{node.op} {sorted((name, str(value)) for name, value in node.attr.items())}"
        if key not in self._stand_ins:
            function = define(node, signature)
            name = self._stand_ins[key] = function.signature.name = f"Wide{node.op}{len(self._stand_ins)}"
            self._functions[name] = function
        node.op = self._stand_ins[key]
        node.ClearField("attr")
        node.attr["_disable_call_shape_inference"].b = True  # TF 1.15 reads freed memory in it

    def _in_plain_ops(self, formula: Callable[..., list[Any]], node: Proto, signature: Proto) -> Any:
        names = [argument.name for argument in signature.output_arg]
        with tf.Graph().as_default() as graph:
            inputs = [tf.compat.v1.placeholder(self.dtype(each)) for _, _, each in _tensors(signature.input_arg, node)]
            outputs = list(map(tf.identity, formula(node, *inputs)[: len(names)]))
        to_function = internal("framework.graph_to_function_def").graph_to_function_def
        return to_function(graph, graph.get_operations(), inputs, outputs, names)

    def _between_casts(self, node: Proto, signature: Proto) -> Any:
        function = tf.compat.v1.GraphDef().library.function.add()
        function.signature.is_stateful = signature.is_stateful
        inner = function.node_def.add(name="op", op=node.op, attr=node.attr)

        def cast(source: str, before: int, after: int) -> str:
            if before == after:
                return source
            step = function.node_def.add(name=f"cast{len(function.node_def)}", op="Cast", input=[source])
            step.attr["SrcT"].type, step.attr["DstT"].type = before, after
            return f"{step.name}:y:0"

        for name, position, dtype in _tensors(signature.input_arg, node):
            argument = function.signature.input_arg.add(name=f"in_{name}{position}", type=self._wide.get(dtype, dtype))
            inner.input.append(cast(argument.name, argument.type, dtype))
        for name, position, dtype in _tensors(signature.output_arg, node):
            argument = function.signature.output_arg.add(name=f"{name}{position or ''}")
            argument.type = self._wide.get(dtype, dtype)
            function.ret[argument.name] = cast(f"op:{name}:{position}", dtype, argument.type)
        return function


def _signature(graph: Graph, op_type: str) -> Any:
    return graph.op_def_for_type(op_type) if hasattr(graph, "op_def_for_type") else graph._get_op_def(op_type)


def _tensors(arguments: Iterable[Any], node: Proto) -> Iterator[tuple[str, int, int]]:
    """For each tensor that a node takes or gives: its argument's name, its position in that, and its dtype."""
    for argument in arguments:
        if argument.type_list_attr:
            dtypes = list(node.attr[argument.type_list_attr].list.type)
        else:
            dtype = node.attr[argument.type_attr].type if argument.type_attr else argument.type
            dtypes = [dtype] * (node.attr[argument.number_attr].i if argument.number_attr else 1)
        yield from ((argument.name, position, dtype) for position, dtype in enumerate(dtypes))


@functools.lru_cache(maxsize=None)
def _cpu_kernels(op_type: str) -> list[Any]:
    kernels = internal("framework.kernels").get_registered_kernels_for_op(op_type).kernel
    return [kernel for kernel in kernels if kernel.device_type == "CPU" and not kernel.label]


def _drop_hints(attributes: Any) -> None:
    for name in [name for name in attributes if name.startswith(_HINTS)]:
        del attributes[name]


def _clear(message: Proto, *names: str) -> None:
    """Older versions lack some fields."""
    for name in names:
        if name in message.DESCRIPTOR.fields_by_name:
            message.ClearField(name)
