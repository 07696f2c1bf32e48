"""Tells whether code would build the same ops as before, and adds none to the user's graph.

A graph never gives up an op. So where Python state has changed, or cannot be seen, the code first runs in a scratch
graph. Its gradient is taken there too, since a custom gradient is code as well.
"""

from __future__ import annotations

import hashlib
from typing import Any, Callable, Hashable, Iterable, Mapping, Sequence

from .._keras import state
from .._keras.adapter import Adapter, placeholder
from .._keras.forward import ForwardPass
from .._keras.fresh_call import FreshCall
from .._tensorflow import graph_walk
from .._tensorflow.core import internal, tf
from .._values import nest
from .._values.batch import Batch
from .._values.framework_types import Function, Operation, Tensors
from .job import ResolvedJob
from .reach import ByIdentity

# They differ from one build to the next.
_INCIDENTAL = ("seed", "seed2", "_class", "_output_shapes", "_user_specified_name")


def of_function(build: Callable[[], Any]) -> Hashable | None:
    """Equal for equal ops; None if `build` does not run in a scratch graph, or its ops call back into Python."""
    scratch = internal("framework.func_graph").FuncGraph("rehearsal")
    try:
        with state.host_seeds_preserved(), scratch.as_default(), tf.variable_creator_scope(_no_variable):
            values = [tf.identity(value) for value in nest.flatten(build())]
            fed = [op.outputs[0] for op in scratch.get_operations() if op.type == "Placeholder"]
            sources = [each for each in fed if each.dtype.is_floating or each.dtype == tf.resource]
            targets = [value for value in values if value.dtype.is_floating]
            if sources and targets:
                tf.gradients(targets, sources)
    except Exception:  # a real fault shows again in the real build
        return None
    definition = scratch.as_graph_def()
    functions = {function.signature.name: function for function in definition.library.function}
    nodes = [*definition.node, *(node for function in functions.values() for node in function.node_def)]
    if any("token" in node.attr for node in nodes):  # a py_func, whose op does not show what it captured
        return None
    digest = _digest(definition.node, [], [value.op.name for value in values], functions)
    return digest, tuple(map(ByIdentity, scratch.external_captures))


def of_job(adapter: Adapter, job: ResolvedJob, spec: Batch, *, calls_model: bool) -> Hashable | None:
    """A digest of the ops that the job builds. Without `calls_model`, the layers count as in the model's graph."""

    def build() -> list[Any]:
        tensors = nest.map_leaves(placeholder, spec)
        forward: ForwardPass
        if calls_model:
            forward = FreshCall(adapter, tensors.x, job.training, record=job.records_layers)
        else:
            forward = _BuiltOutputs(adapter, tensors.x, job, has_weights=spec.weights is not None)
        return job.values(forward, tensors, spec) + list(map(_backward, custom))

    # The backward half of a custom gradient is Python that runs at each build, even in the model's own graph.
    custom = [] if calls_model else _custom_gradients(adapter.model.outputs)
    if not (calls_model or custom or job.is_loss or job.has_function):
        return ()
    with adapter.preserved(as_compiled=job.is_loss):
        found = of_function(build)
    return None if found is None else (found, job.coupling is None, job.is_summed, job.data_rules)


class _BuiltOutputs(ForwardPass):
    def __init__(self, adapter: Any, x: Tensors, job: ResolvedJob, *, has_weights: bool) -> None:
        self.x = x
        self.training = job.training
        self.flat_outputs = list(adapter.model.outputs)
        self.masks = [None] * len(self.flat_outputs)
        self._adapter = adapter
        if job.outputs_with_compiled_loss(self) is not None and not has_weights:
            self.total_loss = vars(adapter.model).get("total_loss")

    @property
    def outputs(self) -> Any:
        structure = self._adapter.declared_outputs()
        if structure is None:
            with self._adapter.preserved():
                structure = self._adapter.call(self.x, self.training)
        return nest.pack(structure, self.flat_outputs)

    def penalties(self) -> list[Any]:
        return self._adapter.own_penalties()


def _custom_gradients(outputs: Sequence[Any]) -> list[Any]:
    ops = [op for op in graph_walk.ancestors(outputs) if op.type == "IdentityN"]
    return [op for op in graph_walk.in_creation_order(ops) if "_gradient_op_type" in op.node_def.attr]


def _backward(op: Operation) -> list[Any]:
    upstream = [tf.compat.v1.placeholder(output.dtype, output.shape) for output in op.outputs]
    return nest.leaves(internal("framework.ops").get_gradient_function(op)(op, *upstream))


def _no_variable(create: Function, **options: Any) -> Any:
    raise RuntimeError("A rehearsal makes no variable.")


def _digest(
    nodes: Iterable[Any], arguments: Sequence[str], results: Sequence[str], functions: Mapping[str, Any]
) -> bytes:
    """Names are numbered by the process, so each node is known by its place."""
    nodes = list(nodes)
    places = {name: at for at, name in enumerate([*arguments, *(node.name for node in nodes)])}

    def placed(reference: str) -> Any:
        name, _, output = reference.lstrip("^").partition(":")
        return reference.startswith("^"), places.get(name, name), output

    def content(key: str, value: Any) -> bytes:
        called = [functions.get(each.name) for each in (value.func, *value.list.func) if each.name]
        if called and all(each is not None for each in called):
            return b"".join(_function_digest(each, functions) for each in called)
        if key == "_gradient_op_type" and value.s.startswith((b"CustomGradient", b"PartitionedCall")):
            return b""
        return value.SerializeToString(deterministic=True)

    digest = hashlib.sha1(repr(list(map(placed, results))).encode())
    for node in nodes:
        attributes = [(key, content(key, node.attr[key])) for key in sorted(node.attr) if key not in _INCIDENTAL]
        digest.update(repr((node.op, list(map(placed, node.input)), attributes)).encode())
    return digest.digest()


def _function_digest(function: Any, functions: Mapping[str, Any]) -> bytes:
    arguments = [argument.name for argument in function.signature.input_arg]
    results = [function.ret[result.name] for result in function.signature.output_arg]
    return _digest(function.node_def, arguments, results, functions)
