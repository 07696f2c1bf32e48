"""Resolves `of` and `wrt` to the tensors and variables of a saved graph."""

from __future__ import annotations

from typing import Any, Collection, Mapping, Sequence

from ..._tensorflow import graph_walk
from ..._tensorflow.saved_graph import SavedGraph, name_of, parts_of
from ..._values.framework_types import Operation, Tensor
from ..._values.names import listed, matching, nearest
from ..._values.selectors import Output, Selector
from ...errors import ModelError, RequestError
from ..sources import select

_NAME_ONE = "Name one with --of tensor:NAME, or of=lg.tensor(NAME)."


def tensor_named(saved: SavedGraph, name: str) -> Any:
    """The key of a signature comes second to the graph's own names."""
    graph, bare = saved.session.graph, name[:-2] if name.endswith(":0") else name
    for each in filter(None, (bare, saved.aliases.get(bare))):
        if each.partition(":")[0] in saved.left_out:
            raise ModelError(f"{bare!r} cannot be computed: {saved.left_out[each.partition(':')[0]]}")
        try:
            tensor = graph.get_tensor_by_name(each if ":" in each else f"{each}:0")
        except (KeyError, ValueError):
            continue
        if graph_walk.in_tf1_control_flow(tensor):
            raise RequestError(f"{bare!r} is inside a tf.while_loop or a tf.cond. Name a tensor outside it.")
        return tensor
    known = [
        op.name for op in graph_walk.in_creation_order(graph_walk.ancestors(saved.outputs.values())) if _is_computed(op)
    ]
    hint = nearest(bare, [*saved.aliases, *saved.outputs, *known[-2000:]])
    raise RequestError(f"The graph has no tensor named {bare!r}.{hint} Its outputs: {listed(list(saved.outputs))}.")


def _is_computed(op: Operation) -> bool:
    return bool(len(op.inputs) and op.outputs) and op.outputs[0].dtype.is_floating and "legacy_grads" not in op.name


def inputs_behind(saved: SavedGraph, tensors: Sequence[Tensor]) -> dict[str, Any]:
    """The inputs that `tensors` depend on. Those with a default come too."""
    ops = graph_walk.ancestors(tensors)
    return {name: each for name, each in saved.inputs.items() if any(part.op in ops for part in parts_of(each))}


def is_required(tensor: Tensor) -> bool:
    return parts_of(tensor)[0].op.type != "PlaceholderWithDefault"


def target_of(saved: SavedGraph, of: object, given: int | None, has_labels: bool) -> Any:
    """`given` counts the arrays of the data, if there is any."""
    if isinstance(of, Output) and of.layer is not None:
        if not isinstance(of.layer, str):
            raise RequestError(f"A graph has no layers, but tensors. {_NAME_ONE}")
        return tensor_named(saved, of.layer)
    for reason in list(saved.left_out.values())[:1]:
        raise ModelError(f"{reason} Or name a tensor that does not depend on it: --of tensor:NAME.")
    scalars = saved.losses or [name for name, each in saved.outputs.items() if each.shape.ndims == 0]
    others = [name for name, each in saved.outputs.items() if name not in scalars and each.shape.ndims != 0]
    if isinstance(of, str) or (of is None and has_labels and scalars):
        what, names = "loss", scalars
    elif of is None:
        what, names = "output", _best_fed(saved, [*others, *scalars], given)
    else:
        what, names = "output", others
    if len(names) == 1:
        return saved.outputs[names[0]]
    if names:
        keys = {name: key for key, name in reversed(list(saved.aliases.items())) if _stands_for(saved, key, name)}
        names = [keys.get(name, name) for name in names]
        raise RequestError(f"The target could be any of {listed(names, 12)}. {_NAME_ONE}")
    ends = f". It computes {listed(list(saved.outputs))}" if saved.outputs else ""
    raise RequestError(f"No {what} was found in the graph{ends}. {_NAME_ONE}")


def _stands_for(saved: SavedGraph, key: str, name: str) -> bool:
    return name in saved.outputs and tensor_named(saved, key) is saved.outputs[name]


def _best_fed(saved: SavedGraph, names: list[str], given: int | None) -> list[str]:
    """The outputs that use most of the data and need no more; with no data, those that need least."""
    needs = {name: sum(map(is_required, inputs_behind(saved, [saved.outputs[name]]).values())) for name in names}
    count = max((each for each in needs.values() if each <= (given or 0)), default=min(needs.values(), default=0))
    return [name for name in names if needs[name] == count]


def sources_of(saved: SavedGraph, wrt: Sequence[Any], target: object, fed: Collection[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for item in wrt:
        if isinstance(item, Selector) and item.kind == "weights":
            found.update(_weights(saved, item))
        elif isinstance(item, Selector) and item.kind == "inputs":
            found.update(_inputs(saved, item, fed))
        elif isinstance(item, Selector):
            found.update(_inner_tensors(item, target))
        elif isinstance(item, Output) and item.tensor is not None and item.index is None:
            tensor = tensor_named(saved, item.tensor)
            found[name_of(tensor)] = saved.weights.get(name_of(tensor), tensor)
        else:
            raise RequestError("For a graph, `wrt` takes lg.weights(), lg.inputs(), and lg.tensor(name) with no index.")
    return found


def _weights(saved: SavedGraph, selector: Selector) -> dict[str, Any]:
    """Trainable weights; a glob that matches none of them may name others."""
    if not saved.trainable and not selector.globs:
        raise RequestError("The graph has no trainable weights. Name others with lg.weights(glob), or ask for inputs.")
    is_trainable = all(matching(glob, saved.trainable, children=True) for glob in selector.globs)
    names = select(selector, saved.trainable if is_trainable else saved.weights, "weight", children=True)
    return {name: saved.weights[name] for name in names}


def _inputs(saved: SavedGraph, selector: Selector, fed: Collection[str]) -> Mapping[str, Any]:
    """Those that are named, or else those that can have a gradient."""
    tensors = {name: getattr(saved.inputs[name], "values", saved.inputs[name]) for name in fed}
    if selector.globs:
        globs = tuple(glob if glob in tensors else saved.aliases.get(glob, glob) for glob in selector.globs)
        return {name: tensors[name] for name in select(Selector("inputs", globs), tensors, "input")}
    return {name: each for name, each in tensors.items() if each.dtype.is_floating} or tensors


def _inner_tensors(selector: Selector, target: object) -> dict[str, Any]:
    """A graph has no layers. A name scope stands for the last tensor in it that the target depends on."""
    if not selector.globs:
        raise RequestError("A graph has no layers. Name a tensor: --wrt tensor:NAME, or wrt=lg.tensor(NAME).")
    ops = [op for op in graph_walk.in_creation_order(graph_walk.ancestors([target])) if _is_computed(op)]
    tensors = {op.name: op.outputs[0] for op in ops if not graph_walk.in_tf1_control_flow(op.outputs[0])}
    found: dict[str, Any] = {}
    for glob in selector.globs:
        names = matching(glob, tensors) or select(Selector("layers", (glob,)), tensors, "tensor", children=True)[-1:]
        found.update((name, tensors[name]) for name in names)
    return found
