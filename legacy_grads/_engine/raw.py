"""Gradients without a Keras model: of a tensor in a session, or of a function."""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Any, Callable, ContextManager, Hashable, Iterable, Mapping, NamedTuple, Sequence

import numpy as np

from .._keras import sessions, state
from .._keras.adapter import runtime_of
from .._keras.detect import require_outside_function
from .._keras.families import default_family, family_of
from .._keras.layer_tree import LayerTree, is_variable, tf_variable, weights_of
from .._tensorflow import graph_walk
from .._tensorflow.core import graph_store, is_symbolic, process_mode, tf, tf1_control_flow
from .._tensorflow.saved_graph import parts_of
from .._values import nest, sparse
from .._values.framework_types import Graph, Session, Tensor, Tensors, Variable
from .._values.gradients import Gradients
from .._values.names import nearest, unused
from .._values.selectors import Selector, weights
from ..errors import DataError, ModelError, RequestError
from . import reach, rehearsal
from .accumulate import Accumulator, unscaled
from .backends import graph, tape
from .backends.in_function import as_arrays, eager_effects_undone
from .backends.interface import ChunkResult, Layout, Objective, Term, Watch
from .backends.runner import Runner
from .cache import RecentlyUsed
from .output_target import total_of
from .results import failures_explained, finished
from .sources import select, select_weights

_KEPT_PER_GRAPH = 4096

# How the ops of a gradient are run on the fed values.
Run = Callable[[Runner, "list[Any]"], "list[Any]"]


def from_session(
    session: Session, target: Tensors, wrt: object = None, feed_dict: Mapping[Any, Any] | None = None
) -> Gradients:
    """The gradient of a tensor in a TF 1 graph, with no Keras model.

    Args:
        session: the `Session` that holds the variables' values.
        target: the tensor to differentiate, or its name. Its entries are summed.
        wrt: variables, tensors, their names or `lg.weights(...)`: alone, in a list, or in a dict that gives their keys.
            By default it is the trainable variables.
        feed_dict: as for `Session.run`. Its keys may be names. A sparse placeholder takes a SciPy matrix or a
            `SparseTensorValue`, and has a gradient for each stored value.

    Returns:
        A `Gradients`.

    Raises:
        lg.Error: if a name is unknown, a placeholder is not fed, or the target depends on no source.

    Examples:
        >>> with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        ...     t = tf.compat.v1.placeholder("float32", name="t")
        ...     float(lg.from_session(session, t * t, t, {t: 3.0})["t"])
        6.0
    """
    return of_session(session, target, wrt, feed_dict)


def of_session(
    session: Session,
    target: Tensors,
    wrt: object = None,
    feed_dict: Mapping[Any, Any] | None = None,
    run: Run = Runner.__call__,
) -> Gradients:
    _require_open(session)
    with state.ONE_AT_A_TIME, session.graph.as_default(), failures_explained("The graph"):
        targets, sources = _graph_parts(session.graph, target, wrt)
        feeds = [
            pair for key, value in (feed_dict or {}).items() for pair in feeds_for(_element(session.graph, key), value)
        ]
        return _in_session(lambda: session, targets, sources, feeds, run)


def _require_open(session: Session) -> None:
    if not isinstance(session, (tf.compat.v1.Session, tf.compat.v1.InteractiveSession)):
        kind = type(session)
        name = "the eager stand-in of K.get_session()" if kind.__module__.startswith("legacy_grads.") else None
        raise RequestError(
            f"Expected a tf.Session, but got {name or f'a {kind.__name__}'}. "
            "In eager mode use lg.gradients or lg.from_function."
        )
    if sessions.is_closed(session):
        raise ModelError("The session is closed, and its variables are gone. Make the call while it is open.")


def _graph_parts(current: Any, target: Tensors, wrt: object) -> tuple[list[Any], dict[str, Any]]:
    targets = [_element(current, each) for each in nest.flatten(target)]
    return targets, _named(weights() if wrt is None else wrt, lambda item: _graph_sources(current, item))


def from_function(fn: Callable[[], Any], variables: Sequence[Variable]) -> Gradients:
    """The gradient of what a function returns, with no Keras model. It works in both modes.

    Args:
        fn: a function with no arguments that returns a tensor. Its entries are summed.
        variables: variables, tensors, or layers for their trainable weights: alone, in a list, or in a dict that gives
            their keys. A layer may make its weights when `fn` first calls it.

    Returns:
        A `Gradients`.

    Raises:
        lg.Error: if `fn` is no function, fails, or depends on none of the variables.

    Examples:
        >>> w = tf.Variable(3.0)
        >>> float(lg.from_function(lambda: w * w, {"w": w})["w"])
        6.0
    """
    if not callable(fn):
        raise RequestError(f"`fn` is a {type(fn).__name__}. Pass a function that computes the target: lambda: ...")
    require_outside_function()
    with state.ONE_AT_A_TIME, failures_explained("The function"):
        return (_eagerly if process_mode() == "eager" else in_default_graph)(fn, variables)


def _eagerly(fn: Callable[[], Any], variables: Sequence[Variable]) -> Gradients:
    def define(watch: Watch) -> Objective:
        for source in _function_sources(variables, allow_empty=True).values():
            watch(source)
        value = total_of(fn(), "The function")
        return Objective([Term(value)], _function_sources(variables))

    layers = [item for item in _items(variables) if family_of(item)]
    if not all(layer.built for layer in layers):
        with state.assignments_undone():
            fn()  # makes the weights, with the seeds that the user's own first call would have drawn
    with state.layers_preserved(LayerTree(*layers).layers), state.host_seeds_preserved(), eager_effects_undone():
        return _result(*as_arrays(*tape.differentiate(define)), "eager")


def in_default_graph(fn: Callable[[], Any], variables: Sequence[Variable], run: Run = Runner.__call__) -> Gradients:
    targets = _built_once(fn, variables)
    session_of = functools.partial(sessions.session_for, tf.compat.v1.get_default_graph(), targets)
    return _in_session(session_of, targets, _function_sources(variables), [], run)


def _built_once(fn: Callable[[], Any], variables: Sequence[Variable]) -> list[Any]:
    built = graph_store(tf.compat.v1.get_default_graph()).setdefault("functions", RecentlyUsed(_KEPT_PER_GRAPH))
    layers = [item for item in _items(variables) if family_of(item)]

    def build() -> Any:
        with state.layers_preserved(LayerTree(*layers).layers):
            return fn()

    def state_key() -> Hashable:
        found = reach.state_of([fn])
        return None if found is None else ("state", found)

    def ops_key() -> Hashable:
        found = rehearsal.of_function(build)
        return None if found is None else ("ops", found)

    targets = built.get(state_key())
    if targets is not None:
        return targets
    # A layer must make its weights in the real graph.
    may_rehearse = all(layer.built for layer in layers) and not reach.may_use_up(fn)
    key = ops_key() if may_rehearse else None
    targets = built.get(key)
    if targets is None:
        targets = nest.flatten(build())
        if key is not None and key != ops_key():  # each call builds other ops
            key = None
    for each in (key, state_key()):
        if each is not None:
            built.put(each, targets)
    return targets


def held_variables(arguments: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """For a call that has been made: its session, or None, and every variable that its target reads, by key."""
    if "session" in arguments:
        session = arguments["session"]
        with session.graph.as_default():
            targets, sources = _graph_parts(session.graph, arguments["target"], arguments.get("wrt"))
            others = _named(sessions.variables_behind(targets), _plain_sources)
    else:
        fn, variables = arguments["fn"], arguments["variables"]
        session, sources = None, _function_sources(variables)
        others = _named(variables, _all_weights)
        if process_mode() == "graph":
            session = sessions.session_for(tf.compat.v1.get_default_graph(), _built_once(fn, variables))
    found = {key: source for key, source in sources.items() if isinstance(source, tf.Variable)}
    for key, variable in others.items():
        if isinstance(variable, tf.Variable) and not any(variable is each for each in found.values()):
            found[unused(key, found)] = variable
    return session, found


def _all_weights(item: object) -> dict[str, Any]:
    if not family_of(item):
        return _plain_sources(item)
    keys = LayerTree(item, named=True).weight_keys()
    return {keys[id(weight)]: tf_variable(weight) for weight in weights_of(item)}


def _in_session(
    session_of: Callable[[], Any],
    targets: Sequence[Any],
    sources: dict[str, Any],
    feeds: Sequence[tuple[Any, Any]],
    run: Run,
) -> Gradients:
    def objective() -> Objective:
        return Objective([Term(total_of(list(targets), "The target"))], sources)

    program = program_in_graph(targets, sources, [tensor for tensor, _ in feeds], objective)
    with session_of().as_default():
        try:
            return _result(*program.outcome(run, [value for _, value in feeds]), "graph")
        except tf.errors.FailedPreconditionError as error:
            raise ModelError(
                "The session holds no values for the variables. "
                "Restore them, or run tf.compat.v1.global_variables_initializer() in it."
            ) from error


class GraphProgram(NamedTuple):
    runner: Runner
    structure: ChunkResult
    layout: Layout

    def outcome(self, run: Run, values: list[Any]) -> tuple[ChunkResult, Layout]:
        """Runs the program in the default session. A fetched array may share its memory with a variable."""
        fetched = map(np.array, run(self.runner, values))
        return nest.map_leaves(lambda _: next(fetched), self.structure), self.layout


def program_in_graph(
    targets: Sequence[Any],
    sources: Mapping[str, Any],
    fed: list[Any],
    objective: Callable[[], Objective],
    kind: Hashable = None,
) -> GraphProgram:
    """The default graph gets the gradient's ops once. `kind` tells objectives on the same tensors apart."""
    current = tf.compat.v1.get_default_graph()
    programs = graph_store(current).setdefault("targets", {})
    key = kind, tuple(sources), len(targets), tuple(map(reach.ByIdentity, [*targets, *sources.values(), *fed]))
    if key not in programs:
        if current.finalized:
            raise ModelError(
                "The graph is finalized, so no gradient can be added. Make the first call before finalize()."
            )
        with tf.name_scope("legacy_grads"), _control_flow_between(sources.values(), targets):
            outcome, layout = graph.differentiate(lambda watch: objective(), _gradients, fed)
            runner = Runner(nest.leaves(outcome), fed, sessions.InDefaultSession, None)
            programs[key] = GraphProgram(runner, outcome, layout)
    return programs[key]


def forget_programs(graph: Graph) -> None:
    """The next call then builds the gradient's ops anew."""
    graph_store(graph).pop("targets", None)


def _gradients(target: Tensors, sources: list[Any]) -> Sequence[Any]:
    try:
        return tf.gradients(target, sources)
    except LookupError as error:
        found = re.search(r"operation ?'(.*?)' \(op type: (\w+)\)", str(error))
        if found is None:
            raise
        attributes = target.graph.get_operation_by_name(found.group(1)).node_def.attr
        if "_gradient_op_type" in attributes:
            override = attributes["_gradient_op_type"].s.decode()
            raise ModelError(
                f"The gradient of {found.group(1)!r} is {override}, whose Python code "
                "is not saved with a graph. Build the graph in a function, and name that as file.py:function. For a "
                "gradient_override_map, it is enough to register the gradient in the file that --custom-objects names."
            ) from error
        raise ModelError(
            f"{found.group(1)!r} is the op {found.group(2)}, which has no gradient in TensorFlow {tf.__version__}. "
            "If tf.contrib had one, use TF 1.15 (--on tf1.15). Otherwise differentiate only with respect to what "
            "comes after it."
        ) from error


def feeds_for(tensor: Tensor, value: object) -> list[tuple[Any, Any]]:
    """A sparse tensor is fed in three parts. Its shape may be a constant."""
    if not isinstance(tensor, tf.SparseTensor):
        return [(tensor, value)]
    entries = sparse.entries_of(value, repr(_sparse_name(tensor)))
    if not tensor.shape.is_compatible_with(entries.dense_shape.tolist()):
        raise DataError(
            f"The sparse tensor {_sparse_name(tensor)!r} takes shape {tensor.shape}, but got "
            f"{tuple(entries.dense_shape.tolist())}. Reshape the data to fit."
        )
    return [
        pair
        for pair in zip(parts_of(tensor), entries)
        if pair[0].op.type != "Const" or pair[0] is not tensor.dense_shape
    ]


def _sparse_name(tensor: Tensor) -> str:
    return re.sub(r"/values$", "", tensor.values.op.name) if is_symbolic(tensor.values) else "input"


def _control_flow_between(sources: Iterable[Any], targets: Sequence[Any]) -> ContextManager[None]:
    """A graph that TF 1 saved keeps its kind of loops, whichever kind this process builds."""
    ops = graph_walk.ancestors(filter(is_symbolic, targets))
    entries = [op.outputs[0] for op in ops if op.type in ("Enter", "RefEnter")]
    behind_bare_loops = graph_walk.ancestors(entry for entry in entries if not graph_walk.in_tf1_control_flow(entry))
    if behind_bare_loops and any(source.op in behind_bare_loops for source in sources):
        raise ModelError(
            "The graph holds a TF 1 loop that came from a GraphDef, which lacks what its gradient needs. "
            "Open the file with lg.load, or import the checkpoint's .meta file or the SavedModel instead."
        )
    return tf1_control_flow() if entries or any(op.type == "Merge" for op in ops) else contextlib.nullcontext()


def _result(outcome: ChunkResult, layout: Layout, mode: str) -> Gradients:
    accumulator = Accumulator()
    accumulator.add(unscaled(outcome), layout)
    return finished(accumulator.result(), runtime_of(mode, default_family()), "target")


def _items(given: object) -> list[Any]:
    return list(given.values()) if isinstance(given, Mapping) else nest.flatten(given)


def _named(given: object, expand: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for label, item in given.items() if isinstance(given, Mapping) else ((None, each) for each in nest.flatten(given)):
        named = expand(item)
        for name, source in named.items():
            if label is not None:
                name = f"{label}/{name.partition('/')[2]}" if family_of(item) or len(named) > 1 else str(label)
            if label is not None or not any(source is other for other in found.values()):
                found[unused(name, found)] = source
    return found


def _function_sources(variables: Sequence[Variable], *, allow_empty: bool = False) -> dict[str, Any]:
    found = _named(variables, _plain_sources)
    if not found and not allow_empty:
        raise RequestError(
            "`variables` is empty. A layer has no weights until it is called: pass the layer itself, not its weights."
        )
    return found


def _plain_sources(item: Any) -> dict[str, Any]:
    if family_of(item):
        trainable = weights_of(item, "trainable_weights")
        return dict(select_weights(LayerTree(item, named=True), trainable, weights())) if trainable else {}
    if is_variable(item):
        name = getattr(item, "path", None) or item.name.split(":")[0]
        return {"/".join(part for part in name.split("/") if not part.endswith("_cell")): tf_variable(item)}
    if isinstance(item, tf.SparseTensor):
        return {_sparse_name(item): item.values}
    if isinstance(item, tf.Tensor):
        return {(item.name if item.value_index else item.op.name) if is_symbolic(item) else "input": item}
    raise RequestError(
        f"Cannot differentiate with respect to a {type(item).__name__}. Pass variables, tensors or layers."
    )


def _graph_sources(current: Any, item: object) -> dict[str, Any]:
    if isinstance(item, str) and item == "weights":
        item = weights()
    if isinstance(item, Selector):
        if item.kind != "weights":
            raise RequestError(f"A raw graph has no {item.kind}. Pass the tensors themselves, or their names.")
        trainable = {variable.op.name: variable for variable in tf.compat.v1.trainable_variables()}
        if not trainable:
            raise RequestError("The graph has no trainable variables. Pass variables or tensors as `wrt`.")
        return {name: trainable[name] for name in select(item, trainable, "trainable variable", children=True)}
    return _plain_sources(item if family_of(item) else _element(current, item))


def _element(current: Any, item: object) -> Any:
    if isinstance(item, str):
        name = item if ":" in item else item + ":0"
        variable = next((each for each in tf.compat.v1.global_variables() if each.name == name), None)
        try:
            return current.get_tensor_by_name(name) if variable is None else variable
        except (KeyError, ValueError):
            with contextlib.suppress(KeyError, ValueError):  # as tf.sparse_placeholder names its parts
                return tf.SparseTensor(
                    *(current.get_tensor_by_name(f"{item}/{part}:0") for part in ("indices", "values", "shape"))
                )
            known = [op.name for op in current.get_operations() if "legacy_grads" not in op.name]
            raise RequestError(f"The graph has no tensor named {item!r}.{nearest(item, known)}") from None
    tensor = tf_variable(item) if is_variable(item) else item.values if isinstance(item, tf.SparseTensor) else item
    if not isinstance(tensor, (tf.Tensor, tf.Variable)) or graph_walk.stand_in(tensor, current) is None:
        raise RequestError(
            f"A {type(item).__name__} was given that is not a tensor of the session's graph. Pass one that is."
        )
    return item
