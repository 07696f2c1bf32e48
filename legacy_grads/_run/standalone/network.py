"""Models of Keras 2.2.4 as containers of layers."""

from __future__ import annotations

import copy
from typing import Any

from ... import _changes as changes
from .. import stock
from . import nodes, saving
from .arguments import renamed
from .inputs import Input
from .layer import Layer, plain_shapes
from .scope import Mixin, scoped

HANDLES = (changes.MODEL_TRAINABLE, changes.WEIGHT_ORDER, changes.NESTED_WEIGHT_ORDER)
K, tf = stock.backend, stock.tf


def _counting_itself(method: str, own: str) -> Any:
    """Node 0 of a model was its own graph, and node 1 its first call."""

    def at(self: Any, node_index: int) -> Any:
        position = node_index if node_index >= 0 else node_index + len(self._inbound_nodes) + 1
        if not self._is_graph_network:
            return getattr(super(Network, self), method)(node_index)
        return getattr(super(Network, self), method)(position - 1) if position else getattr(self, own)

    return at


class Network(Mixin):  # type: ignore[misc]
    get_input_at = _counting_itself("get_input_at", "input")
    get_output_at = _counting_itself("get_output_at", "output")
    get_input_shape_at = _counting_itself("get_input_shape_at", "input_shape")
    get_output_shape_at = _counting_itself("get_output_shape_at", "output_shape")
    # Freezing a model left the flags of its layers alone.
    trainable = property(lambda self: self._trainable, lambda self, value: vars(self).update(_trainable=value))

    def __setattr__(self, name: str, value: Any) -> None:
        is_part = isinstance(value, Layer) and not getattr(self, "_is_graph_network", False)
        if is_part or stock.is_called_by_keras(1):
            super().__setattr__(name, value)
        else:
            object.__setattr__(self, name, value)

    @property
    def weights(self) -> list[Any]:
        return self.trainable_weights + self.non_trainable_weights

    def get_weights(self) -> Any:
        return K.batch_get_value([weight for layer in self.layers for weight in layer.weights])

    def set_weights(self, weights: Any) -> None:
        K.batch_set_value(list(zip((weight for layer in self.layers for weight in layer.weights), weights)))

    @property
    def updates(self) -> list[Any]:
        return self.get_updates_for(None) + self.get_updates_for(self.inputs or [])

    @property
    def state_updates(self) -> list[Any]:
        stateful = {id(update) for layer in self.layers if layer.stateful for update in _all_updates(layer)}
        return [update for update in self.updates if id(update) in stateful]

    @property
    def uses_learning_phase(self) -> bool:
        return nodes.depends_on_learning_phase(self.outputs)

    def save(self, filepath: Any, overwrite: bool = True, include_optimizer: bool = True, **_: Any) -> None:
        saving.save_model(self, filepath, overwrite, include_optimizer)

    def save_weights(self, filepath: Any, overwrite: bool = True, **_: Any) -> None:
        super().save_weights(filepath, overwrite=overwrite, save_format="h5")

    def load_weights(self, filepath: Any, by_name: bool = False, skip_mismatch: bool = False, **kwargs: Any) -> None:
        saving.load_weights(self, filepath, by_name, skip_mismatch, **kwargs)

    def __reduce__(self) -> Any:
        return saving.from_bytes, (saving.to_bytes(self),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return saving.from_bytes(saving.to_bytes(self))


def _all_updates(layer: Any) -> list[Any]:
    return [update for each in layer._flatten_layers() for update in each._updates]


class Functional(Mixin):  # type: ignore[misc]
    _init_set_name = Layer._init_set_name

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **renamed(kwargs, {"input": "inputs", "output": "outputs"}))

    def _graph_network_add_loss(self, loss: Any) -> None:
        self._losses.append(loss)  # as it is, where Keras now turns each op behind it into a layer

    def _set_output_names(self) -> None:
        self.output_names = [layer.name for layer in self._output_layers]  # a layer that gives two keeps one name

    def get_config(self) -> Any:
        return copy.deepcopy(stock.source("engine.functional").get_network_config(self))

    @property
    def layers(self) -> list[Any]:
        """Always the same list: scripts cut off a model's head with `model.layers.pop()`."""
        if isinstance(self, Sequential) or not self.built:
            return super().layers
        if "_listed" not in vars(self):
            self._listed: list[Any] = super().layers
        return self._listed

    @property
    def trainable_weights(self) -> list[Any]:
        return _once_each(layer.trainable_weights for layer in self.layers) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        frozen = [] if self.trainable else [layer.trainable_weights for layer in self.layers]
        return _once_each([*frozen, *(layer.non_trainable_weights for layer in self.layers)])


def _once_each(lists: Any) -> list[Any]:
    return list({id(weight): weight for weights in lists for weight in weights}.values())


class Sequential(Mixin):  # type: ignore[misc]
    @scoped
    def add(self, layer: Any) -> None:
        super().add(layer)

    @property
    def layers(self) -> list[Any]:
        return [layer for layer in super().layers if type(layer).__name__ != "InputLayer"]

    @property
    def model(self) -> Any:
        return self

    def build(self, input_shape: Any = None) -> None:
        """A Sequential with no input shape still became a graph of layers."""
        if not self._graph_initialized:
            layers = self.layers
            self._self_tracked_trackables: list[Any] = []
            for layer in (Input(batch_shape=plain_shapes(input_shape), name=f"{self.name}_input"), *layers):
                self.add(layer)
        self.built = True
