"""Questions about the ops behind a symbolic tensor."""

from __future__ import annotations

from typing import Any, Iterable, Iterator

from .._values.framework_types import Graph, Operation, Tensor
from .core import copies_of, internal, is_symbolic, tf, without_autocast

ANOTHER_BRANCH = "it is on another branch, which the target does not use"
_RANDOM = ("Random", "TruncatedNormal", "Multinomial", "CandidateSampler")
_WRITES = ("Assign", "ResourceScatter", "ResourceApply", "ResourceStridedSliceAssign", "Rng", "CountUpTo")
_REF_WRITES = ("Scatter", "StridedSliceAssign", "Apply")
_FORWARDS_HANDLE = ("Identity", "Switch", "RefSwitch", "Enter", "RefEnter", "RefIdentity")


def ancestors(tensors: Iterable[Any], stop_at: Iterable[Any] = (), controls: Iterable[Any] = ()) -> set[Any]:
    """The ops that must run to compute `tensors` and run the ops `controls`, when `stop_at` are fed."""
    fed = {id(tensor) for tensor in stop_at}
    found: set[Any] = set()
    pending = [*controls, *(tensor.op for tensor in tensors if id(tensor) not in fed)]
    while pending:
        op = pending.pop()
        if op not in found:
            found.add(op)
            pending += [tensor.op for tensor in op.inputs if id(tensor) not in fed]
            pending += op.control_inputs
    return found


def depends_on(tensor: Tensor, inputs: Iterable[Any]) -> bool:
    return is_symbolic(tensor) and not ancestors([tensor]).isdisjoint(each.op for each in inputs)


def in_creation_order(ops: Iterable[Operation]) -> list[Any]:
    return sorted(ops, key=lambda op: op._id)


def creation_rank(tensor: Tensor) -> int:
    """Grows from each tensor to those computed from it, in either mode."""
    return tensor.op._id if is_symbolic(tensor) else tensor._id


def without_identities(tensor: Tensor) -> Any:
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


def learning_phases(ops: Iterable[Operation]) -> list[Any]:
    return [
        op.outputs[0]
        for op in in_creation_order(op for op in ops if op.type.startswith("Placeholder"))
        if "keras_learning_phase" in op.name
    ]


def calls_function(op: Operation) -> bool:
    """Whether this is a TF 2 loop, branch or function call. Differentiating one rewrites it in place."""
    return op.type.endswith(("While", "If", "Case", "PartitionedCall"))


def in_tf1_control_flow(tensor: Tensor) -> bool:
    context = internal("ops.control_flow_util").GetOutputContext(tensor.op)
    return context is not None and not context.IsXLAContext()


def is_random(op_type: str) -> bool:
    return any(word in op_type for word in _RANDOM)


def is_write(op_type: str) -> bool:
    return op_type.startswith(_WRITES + _REF_WRITES) and not op_type.startswith("ScatterNd")


def is_control_flow(op_type: str) -> bool:
    return op_type.endswith(("While", "If", "Case", "Switch", "Enter"))


def op_types(op: Operation) -> Iterator[str]:
    """The type of `op`, and of every op in the functions that it calls."""
    yield op.type
    if not calls_function(op):
        return
    pending, seen = function_names(op.node_def), set()
    while pending:
        name = pending.pop()
        definition = None if name in seen else function_definition(op.graph, name)
        if definition is None:
            continue
        seen.add(name)
        for node in definition.node_def:
            yield node.op
            pending += function_names(node)


def function_definition(graph: Graph, name: str) -> Any:
    while graph is not None and graph._get_function(name) is None:
        graph = getattr(graph, "outer_graph", None)
    if graph is None:
        return None
    function = graph._get_function(name)
    return function.cached_definition if hasattr(function, "cached_definition") else function.definition


def function_names(node: Any) -> list[str]:
    functions = [function for value in node.attr.values() for function in (value.func, *value.list.func)]
    return [function.name for function in functions if function.name]


def written_handles(ops: Iterable[Operation]) -> list[Any]:
    """The handles and references of the variables that `ops` may change."""
    handles = {}
    for op in ops:
        if calls_function(op):
            writes = any(kind.startswith(_WRITES) for kind in op_types(op))
            candidates = list(op.inputs) if writes else []
        else:
            candidates = list(op.inputs)[:1] if op.type.startswith(_WRITES + _REF_WRITES) else []
        for tensor in candidates:
            while tensor.op.type in _FORWARDS_HANDLE:
                tensor = tensor.op.inputs[0]
            if tensor.dtype == tf.resource or tensor.op.type in ("Variable", "VariableV2"):
                handles[id(tensor)] = tensor
    return list(handles.values())


def written_variables(function: Any) -> list[Any]:
    """The variables that a concrete function may change."""
    graph = function.graph
    written = {id(handle) for handle in written_handles(graph.get_operations())}
    pairs = zip(graph.external_captures, graph.internal_captures)
    handles = {id(outer) for outer, inner in pairs if id(inner) in written}
    found = (copy for variable in graph.variables for copy in copies_of(without_autocast(variable)))
    return list({id(each): each for each in found if id(each.handle) in handles}.values())


def read(handle: Tensor) -> Tensor:
    """A tensor that copies the value of a graph variable."""
    if handle.dtype != tf.resource:
        return tf.identity(handle)
    return internal("ops.gen_resource_variable_ops").read_variable_op(handle, handle.op.get_attr("dtype"))


def restore(handle: Tensor) -> tuple[Tensor, Operation]:
    """A placeholder, and an op that assigns from it to a graph variable."""
    saved = tf.compat.v1.placeholder(handle.op.get_attr("dtype"), tf.TensorShape(handle.op.get_attr("shape")))
    if handle.dtype != tf.resource:
        return saved, tf.compat.v1.assign(handle, saved).op
    return saved, internal("ops.gen_resource_variable_ops").assign_variable_op(handle, saved)


def stand_in(source: Tensor, graph: Graph) -> Any:
    """The tensor through which `graph` reads a variable or tensor; None if it never does."""
    if isinstance(source, tf.Variable):
        source = source.handle if hasattr(source, "handle") else source.op.outputs[0]
    if is_symbolic(source) and source.graph is graph:
        return source
    captures = zip(getattr(graph, "external_captures", ()), getattr(graph, "internal_captures", ()))
    return next((inner for outer, inner in captures if outer is source), None)


def why_disconnected(source: Tensor, targets: Iterable[Any]) -> str:
    """Why no gradient flows from symbolic `targets` back to the tensor `source`."""
    needed = ancestors(targets)
    between: set[Any] = set()
    pending = [source]
    while pending:
        for op in pending.pop().consumers():
            if op in needed and op not in between and op.type not in ("Shape", "ShapeN", "Size", "ZerosLike"):
                between.add(op)
                pending += op.outputs
    for op in in_creation_order(between):
        if op.type == "StopGradient":
            return "a stop_gradient lies between it and the target"
        if op.type in ("ArgMax", "ArgMin"):
            return "an argmax lies between it and the target"
        if op.type == "Cast" and op.outputs[0].dtype.is_integer:
            return "it is used as integer ids; ask for the embedding layer's output instead"
    if between:
        return "only ops without a gradient lie between it and the target"
    if source.op.type in ("Softmax", "Sigmoid") and source.op.inputs[0].op in needed:
        return "Keras computes this cross-entropy from the logits and skips it; ask for the layer before"
    return ANOTHER_BRANCH
