"""The graph of layers as libraries walked it: lists on each node, and `_keras_shape` on each tensor."""

from __future__ import annotations

from typing import Any

from .. import stock

_Node: Any = stock.source("engine.node").Node
_call_context = stock.source("engine.base_layer_utils").call_context
_flatten = stock.tf.nest.flatten


def _shapes(tensors: list[Any]) -> Any:
    shapes = [stock.backend.int_shape(tensor) for tensor in tensors]
    return shapes[0] if len(shapes) == 1 else shapes


class Node(_Node):  # type: ignore[misc]
    input_tensors = property(lambda self: _flatten(self.outputs if self.is_input else self.call_args[0]))
    output_tensors = property(lambda self: _flatten(self.outputs))
    input_shapes = property(lambda self: _shapes(self.input_tensors))
    output_shapes = property(lambda self: _shapes(self.output_tensors))
    input_masks = property(lambda self: [getattr(each, "_keras_mask", None) for each in self.input_tensors])
    output_masks = property(lambda self: [getattr(each, "_keras_mask", None) for each in self.output_tensors])
    inbound_layers = property(lambda self: [each._keras_history[0] for each in self.keras_inputs])
    node_indices = property(lambda self: [each._keras_history[1] for each in self.keras_inputs])
    tensor_indices = property(lambda self: [each._keras_history[2] for each in self.keras_inputs])
    arguments = property(lambda self: self.call_kwargs)


def settle(layer: Any, count: int, inputs: Any, outputs: Any) -> None:
    """A call on plain tensors made a node, and one inside a model's call made none. Keras now does the opposite."""
    caller, has_node = _call_context().layer, len(layer._inbound_nodes) > count
    if caller is None and not has_node:
        Node(layer, call_args=(inputs,), outputs=outputs)
    elif has_node and getattr(caller, "_is_graph_network", False) and _is_in(layer, caller):
        node = layer._inbound_nodes.pop()
        for parent in _flatten(node.inbound_layers):
            parent._outbound_nodes[:] = [each for each in parent._outbound_nodes if each is not node]
    else:
        return
    for tensor in _flatten(outputs):
        vars(tensor).pop("_keras_history", None)


def _is_in(layer: Any, model: Any) -> bool:
    return layer in model._layer_call_argspecs


def note_call(layer: Any, outputs: Any) -> None:
    for node in layer._inbound_nodes[-1:]:
        node.__class__ = Node
    for tensor in _flatten(outputs):
        if isinstance(tensor, stock.tf.Tensor):
            tensor._keras_shape = stock.backend.int_shape(tensor)
            tensor._uses_learning_phase = getattr(tensor, "_uses_learning_phase", False)


def depends_on_learning_phase(tensors: list[Any]) -> bool:
    phase = stock.backend.learning_phase()
    if isinstance(phase, int):
        return False
    return not set(tensors).isdisjoint(reachable([phase], tensors))


def reachable(inputs: Any, targets: list[Any]) -> Any:
    return stock.source("utils.tf_utils").get_reachable_from_inputs(_flatten(inputs), targets)
