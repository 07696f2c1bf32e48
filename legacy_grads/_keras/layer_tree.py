"""A model's layers and weights by path, named alike in every Keras."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from .._tensorflow.core import is_distributed, tf
from .._values.framework_types import Layer, Variable
from .._values.names import unused
from ..errors import ModelError
from . import private
from .families import family_of, is_stock
from .process import is_on_tensorflow


class LayerEntry(NamedTuple):
    path: str
    layer: Any
    parents: tuple[Any, ...]  # outermost first, without the root
    visible: bool  # False inside stock layers, whose parts may run in loops


def is_model(layer: Layer) -> bool:
    return hasattr(layer, "predict") and hasattr(layer, "layers")


def is_input(layer: Layer) -> bool:
    return type(layer).__name__ == "InputLayer"


def is_variable(value: object) -> bool:
    is_keras3 = hasattr(value, "regularizer") and hasattr(value, "assign")
    return is_keras3 or _is_tensorflows(value)


def _is_tensorflows(value: object) -> bool:
    """Keras 3 may run where TensorFlow is not installed."""
    return "tensorflow" in sys.modules and (isinstance(value, tf.Variable) or is_distributed(value))


def tf_variable(weight: Variable) -> Any:
    """The TensorFlow variable behind a weight, which Keras 3 wraps. On its other backends, the weight itself."""
    return weight if _is_tensorflows(weight) or not is_on_tensorflow() else weight.value


def weights_of(layer: Layer, kind: str = "weights") -> list[Any]:
    try:
        return list(getattr(layer, kind))
    except ValueError:  # Keras 2 refuses to list the weights of a model that it has not built
        return [weight for child in children(layer) for weight in weights_of(child, kind)]


def children(layer: Layer) -> list[Any]:
    found = private.sublayers(layer)
    if hasattr(layer, "forward_layer"):
        found = [layer.forward_layer, layer.backward_layer]
    elif getattr(private.network(layer), "layers", None) and private.network(layer) is not layer:
        found = layer.layers
    return [child for child in found if family_of(child) and not hasattr(child, "update_state")]


class LayerTree:
    def __init__(self, *roots: Any, named: bool = False) -> None:
        """With `named`, paths start with the root's own name."""
        self.roots = roots
        self.entries: list[LayerEntry] = []
        self.in_several_places: set[int] = set()
        self._by_id: dict[int, LayerEntry] = {}
        self._paths: set[str] = set()
        for root in roots:
            if named:
                self._add(root, "", (), True)
            else:
                self._add_children(root, "", (), True)

    @property
    def layers(self) -> list[Any]:
        """Every layer once, the roots included."""
        return [root for root in self.roots if id(root) not in self._by_id] + [entry.layer for entry in self.entries]

    def entry_of(self, layer: Layer) -> LayerEntry | None:
        return self._by_id.get(id(layer))

    def visible(self) -> list[LayerEntry]:
        """The layers whose outputs can be reached, each nested model after its own layers."""
        return [entry for entry in self.entries if entry.visible and not is_input(entry.layer)]

    def weight_keys(self) -> dict[int, str]:
        """The key of each weight, by the weight's id."""
        keys: dict[int, str] = {}
        taken: set[str] = set()
        # Entries come innermost first, so the first layer to list a weight is its owner.
        for path, layer in [*((entry.path, entry.layer) for entry in self.entries), *(("", r) for r in self.roots)]:
            for weight in weights_of(layer):
                if id(weight) not in keys:
                    leaf = weight.name.split(":")[0].rsplit("/", 1)[-1]
                    keys[id(weight)] = unused(f"{path}/{leaf}" if path else leaf, taken)
                    taken.add(keys[id(weight)])
        return keys

    def require_one_keras(self) -> None:
        family = family_of(self.roots[0])
        for layer in self.layers:
            for other in (layer, *held_by(layer)):
                if family_of(other) not in (None, family):
                    raise ModelError(
                        f"The model is from {family}, but its layer {other.name!r} is from {family_of(other)}. "
                        "One Keras does not see the weights of another: import all layers and models from the same."
                    )

    def _add_children(self, layer: Layer, path: str, parents: tuple[Any, ...], visible: bool) -> None:
        recurrent = hasattr(layer, "cell") or hasattr(layer, "cells")
        opaque = recurrent or (is_stock(layer) and not is_model(layer))
        for child in children(layer):
            is_cell = recurrent and hasattr(child, "state_size")
            self._add(child, path, parents, visible and not opaque, is_cell)

    def _add(self, layer: Layer, outer: str, parents: tuple[Any, ...], visible: bool, is_cell: bool = False) -> None:
        if id(layer) in self._by_id or any(layer is parent for parent in parents):
            self.in_several_places.add(id(layer))
            return
        if any(layer is root for root in self.roots) and (outer or parents):
            return
        path = outer if is_cell else unused(f"{outer}/{layer.name}" if outer else layer.name, self._paths)
        self._paths.add(path)
        self._add_children(layer, path, (*parents, layer), visible)
        self._by_id[id(layer)] = LayerEntry(path, layer, parents, visible)
        self.entries.append(self._by_id[id(layer)])


def held_by(layer: Layer) -> list[Any]:
    """The values of a layer's attributes, with lists and dicts opened one level."""
    values = (list(value.values()) if isinstance(value, dict) else value for value in vars(layer).values())
    return [item for value in values for item in (value if isinstance(value, (list, tuple)) else [value])]
