"""Resolves `wrt` to weights, inputs and layers."""

from __future__ import annotations

from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from .._keras import private
from .._keras.adapter import Adapter
from .._keras.families import family_of
from .._keras.forward import ForwardPass
from .._keras.layer_facts import is_bare_op
from .._keras.layer_tree import LayerEntry, LayerTree, is_input, is_variable, tf_variable, weights_of
from .._tensorflow import graph_walk
from .._tensorflow.core import is_symbolic, tf
from .._values import nest
from .._values.framework_types import Layer, Tensor, Tensors, Variable
from .._values.names import matching, nearest, unused
from .._values.selectors import Selector
from ..errors import RequestError


class WeightSource(NamedTuple):
    key: str
    variable: Any


class InputSource(NamedTuple):
    key: str
    position: int


class LayerSource(NamedTuple):
    entry: LayerEntry
    is_named: bool  # asked for in particular, so it must not be left out


def resolve(adapter: Adapter, wrt: Sequence[Any], x: Tensors) -> list[WeightSource | InputSource | LayerSource]:
    tree = adapter.tree
    keys = tree.weight_keys()
    found: list[WeightSource | InputSource | LayerSource] = []
    for item in wrt:
        if isinstance(item, Selector) and item.kind == "weights":
            found += select_weights(tree, adapter.trainable_weights(), item)
        elif isinstance(item, Selector) and item.kind == "inputs":
            found += _select_inputs(adapter, x, item)
        elif isinstance(item, Selector):
            entries = {e.path: e for e in tree.visible() if e.path in item.globs or not is_bare_op(e.layer)}
            found += [LayerSource(entries[path], path in item.globs) for path in select(item, entries, "layer")]
        elif is_variable(item):
            key = keys.get(id(item)) or _key_by_value(tree, keys, item) or item.name.split(":")[0]
            found.append(WeightSource(key, tf_variable(item)))
        elif family_of(item):
            found.append(LayerSource(entry_for(tree, item), True))
        else:
            raise RequestError(
                f"`wrt` holds a {type(item).__name__}. It takes lg.weights(), lg.inputs(), lg.layers(), "
                "variables and layers; for a layer's output pass the layer, and for an input lg.inputs(name)."
            )
    return found


def select(selector: Selector, paths: Iterable[str], what: str, *, children: bool = False) -> list[str]:
    """The paths that the selector names: glob by glob, and then in the given order."""
    paths = list(paths)
    if not selector.globs:
        return paths
    chosen: dict[str, None] = {}
    for glob in selector.globs:
        matches = matching(glob, paths, children=children)
        if not matches:
            raise RequestError(f"No {what} matches {glob!r}.{nearest(glob, paths)}")
        chosen.update(dict.fromkeys(matches))
    return list(chosen)


def select_weights(tree: LayerTree, trainable: Sequence[Any], selector: Selector) -> list[WeightSource]:
    """Trainable weights; a glob that matches none of them may name frozen ones."""
    keys = tree.weight_keys()
    statistics = {id(variable) for layer in tree.layers for variable in private.state_variables(layer)}
    every = [weight for root in tree.roots for weight in weights_of(root)]
    live = {keys[id(weight)]: weight for weight in trainable if id(weight) in keys}
    frozen = {keys[id(weight)]: weight for weight in every if id(weight) not in statistics}
    if not selector.globs and not live:
        raise RequestError(
            "The model has no trainable weights. Name frozen ones with lg.weights(glob), or ask for lg.inputs()."
        )
    chosen = {} if selector.globs else live
    for glob in selector.globs:
        pool = live if matching(glob, live, children=True) else {**frozen, **live}
        chosen.update((key, pool[key]) for key in select(Selector("weights", (glob,)), pool, "weight", children=True))
    return [WeightSource(key, tf_variable(weight)) for key, weight in chosen.items()]


def _key_by_value(tree: LayerTree, keys: Mapping[int, str], variable: Variable) -> str | None:
    return next((keys[id(each)] for each in weights_of(tree.roots[0]) if tf_variable(each) is variable), None)


def input_keys(adapter: Adapter, x: Tensors) -> list[str]:
    count = len(nest.flatten(x))
    automatic = ["input"] if count == 1 else [f"input_{i}" for i in range(count)]
    declared = adapter.declared_inputs()
    if declared is not None:
        wanted = [each.name if each.is_named_by_user else name for each, name in zip(declared, automatic)]
    else:
        wanted = sorted(x) if isinstance(x, Mapping) and len(x) == count else automatic
    keys: list[str] = []
    for name in wanted:
        keys.append(unused(name, keys))
    return keys


def _select_inputs(adapter: Adapter, x: Tensors, selector: Selector) -> list[InputSource]:
    keys = input_keys(adapter, x)
    aliases = {each.name: key for each, key in zip(adapter.declared_inputs() or (), keys) if each.name not in keys}
    selector = Selector("inputs", tuple(aliases.get(glob, glob) for glob in selector.globs))
    return [InputSource(key, keys.index(key)) for key in select(selector, keys, "input")]


def entry_for(tree: LayerTree, layer: Layer) -> LayerEntry:
    entry = tree.entry_of(layer)
    if entry is None:
        raise RequestError(f"The layer {layer.name!r} is not inside this model. Pass one of its layers, or a name.")
    if is_input(layer):
        raise RequestError(f"{layer.name!r} is an input layer. Ask for it with lg.inputs().")
    if not entry.visible:
        raise RequestError(f"{entry.path!r} runs inside another layer, out of reach. Ask for that outer layer.")
    return entry


def layer_tensors(forward: ForwardPass, entry: LayerEntry, *, required: bool) -> dict[str, Any]:
    """A layer's outputs by key. A layer that does not run in this pass has none."""
    tensors = forward.layer_outputs(entry)
    if not tensors and required:
        raise RequestError(
            f"The layer {entry.path!r} does not run in this pass, or the model calls its `call` method directly. "
            "Call it as layer(x), or ask for another layer."
        )
    if any(is_symbolic(tensor) and _is_inside_control_flow(tensor) for tensor in tensors):
        raise RequestError(
            f"The layer {entry.path!r} runs inside a tf.cond or tf.while_loop, so its output is out of reach. "
            "Name the layers outside with lg.layers(glob), or compile the model with run_eagerly=True."
        )
    if len(tensors) == 1:
        return {f"{entry.path}/output": tensors[0]}
    return {f"{entry.path}/output_{i}": tensor for i, tensor in enumerate(tensors)}


def _is_inside_control_flow(tensor: Tensor) -> bool:
    return tensor.graph is not tf.compat.v1.get_default_graph() or graph_walk.in_tf1_control_flow(tensor)


def tensors_of(sources: Sequence[WeightSource | InputSource | LayerSource], forward: ForwardPass) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for source in sources:
        if isinstance(source, WeightSource):
            named = {source.key: source.variable}
        elif isinstance(source, InputSource):
            named = {source.key: nest.flatten(forward.x)[source.position]}
        else:
            named = layer_tensors(forward, source.entry, required=source.is_named)
        for key, value in named.items():
            if found.get(key) is not value:
                found[unused(key, found)] = value
    if not found:
        raise RequestError("None of the layers in `wrt` runs in this pass. Ask for the weights or the inputs.")
    return found
