"""Watches one call of a model, and notes each layer's outputs and the values before its activation."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections import defaultdict
from typing import Any, Callable, Iterator, Sequence

from .._tensorflow.core import functions_are_inlined, tf
from .._values import nest
from .._values.framework_types import Layer, Shape, Tensor
from .._values.patching import disguised, patched
from . import private
from .families import base_layer_class, class_name, is_stock
from .layer_tree import LayerTree, is_input

_ACTIVATION_LAYERS = ("Softmax", "ReLU", "LeakyReLU", "PReLU", "ELU", "ThresholdedReLU")


class LayerWatch:
    def __init__(self, tree: LayerTree, watch: Callable[[Any], None]) -> None:
        self.activations: list[tuple[Any, Any]] = []  # (before, after)
        self._tree = tree
        self._watch = watch
        self._visible = {id(entry.layer) for entry in tree.visible()}
        self._calls: dict[int, list[tuple[tuple[int, ...], list[Any]]]] = defaultdict(list)
        self._frames = [_CallCounter(tree.roots[0], ())]
        self._is_paused = False
        self._thread = threading.get_ident()

    def outputs_of(self, layer: Layer) -> list[Any]:
        """The layer's output tensors, call after call in the order that the user wrote them."""
        return [tensor for _, tensors in sorted(self._calls[id(layer)], key=lambda call: call[0]) for tensor in tensors]

    @contextlib.contextmanager
    def running(self, *, skips_dunder_call: bool) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(functions_are_inlined(True))
            if skips_dunder_call:
                for entry in self._tree.visible():
                    stack.enter_context(patched(entry.layer, "call", self._bound_hook(entry.layer)))
                    stack.enter_context(patched(entry.layer, "compute_output_shape", self._shape_hook(entry.layer)))
            else:
                base = base_layer_class(type(self._tree.roots[0]))
                stack.enter_context(patched(base, "__call__", self._class_hook(base.__call__)))
            for layer in self._tree.layers:
                activation = vars(layer).get("activation")
                is_cell = hasattr(layer, "state_size")  # it applies its activation inside a loop
                if activation and hasattr(activation, "__code__") and activation.__name__ != "linear" and not is_cell:
                    stack.enter_context(patched(layer, "activation", self._activation_hook(activation)))
            yield

    def _bound_hook(self, layer: Layer) -> Callable[..., Any]:
        call = layer.call

        def hook(*args: Any, **kwargs: Any) -> Any:
            return call(*args, **kwargs) if self._is_paused else self._record(layer, call, args, kwargs)

        return disguised(call, hook)

    def _shape_hook(self, layer: Layer) -> Callable[..., Any]:
        """A standalone Lambda finds its shape by a trial call, which is no part of the pass."""
        compute_output_shape = layer.compute_output_shape

        def hook(shape: Shape) -> Any:
            with patched(self, "_is_paused", True):
                return compute_output_shape(shape)

        return hook

    def _class_hook(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def hook(layer: Layer, *args: Any, **kwargs: Any) -> Any:
            if id(layer) not in self._visible or threading.get_ident() != self._thread:
                return call(layer, *args, **kwargs)
            return self._record(layer, functools.partial(call, layer), args, kwargs)

        return disguised(call, hook)

    def _activation_hook(self, activation: Callable[..., Any]) -> Callable[..., Any]:
        def hook(before: Any, *args: Any, **kwargs: Any) -> Any:
            after = activation(before, *args, **kwargs)
            self.activations.append((before, after))
            return after

        return disguised(activation, hook)

    def _record(self, layer: Layer, call: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if getattr(layer, "activity_regularizer", None) and args and _is_float(args[0]):
            args = (_distinct(args[0]), *args[1:])  # the penalty must read the output, even if that is the input
        position = self._frames[-1].position_of(layer)
        self._frames.append(_CallCounter(layer, position))
        try:
            outputs = call(*args, **kwargs)
        finally:
            self._frames.pop()
        given = {id(leaf) for leaf in nest.flatten([args, kwargs])}
        if any(id(leaf) in given and _is_float(leaf) for leaf in nest.flatten(outputs)):
            # Otherwise this output would also collect the gradient of the input's other readers.
            outputs = nest.map_leaves(lambda leaf: _distinct(leaf) if id(leaf) in given else leaf, outputs)
        tensors = [leaf for leaf in nest.flatten(outputs) if isinstance(leaf, tf.Tensor)]
        for tensor in filter(_is_float, tensors):
            self._watch(tensor)
        self._calls[id(layer)].append((position, tensors))
        if is_stock(layer) and class_name(layer) in _ACTIVATION_LAYERS and args:
            self.activations.append((args[0], outputs))
        return outputs


class _CallCounter:
    """Numbers the calls made inside one layer. A functional model runs them in another order than written."""

    def __init__(self, layer: Layer, position: tuple[int, ...]) -> None:
        self._position = position
        self._count = 0
        self._slots: dict[int, list[int]] = {}
        graph = private.network(layer)
        runs: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for slot, (inner, node) in enumerate(private.nodes_in_run_order(graph) if graph else ()):
            written = [id(other) for other in private.inbound_nodes(inner)]
            if not is_input(inner) and id(node) in written:
                runs[id(inner)].append((slot, written.index(id(node))))
        for key, calls in runs.items():
            ranks = sorted(written_at for _, written_at in calls)
            self._slots[key] = [calls[ranks.index(written_at)][0] for _, written_at in calls]

    def position_of(self, layer: Layer) -> tuple[int, ...]:
        self._count += 1
        slots = self._slots.get(id(layer))
        return (*self._position, slots.pop(0) if slots else self._count)


def _is_float(value: object) -> bool:
    return isinstance(value, tf.Tensor) and value.dtype.is_floating


def _distinct(tensor: Tensor) -> Any:
    return private.keep_out_of_history(private.carry_over(tensor, tf.identity(tensor)))
