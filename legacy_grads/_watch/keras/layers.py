"""Names the program's Keras layers alike on every version: by their class, and the order in which they were made."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

from ..._keras.families import class_name, is_stock
from ..._values.framework_types import Layer, Model
from .. import callers

_SETTINGS = ("like", "trainable", "momentum", "compute_dtype")


class KnownLayer(NamedTuple):
    layer: Any
    kind: str
    rank: int

    @property
    def label(self) -> str:
        return f"{self.kind} {self.rank}"

    @property
    def is_named(self) -> bool:
        return re.sub(r"_\d+$|_", "", self.layer.name).lower() != self.kind.replace("_", "").lower()

    def settings(self) -> dict[str, Any]:
        found = {name: getattr(self.layer, name, None) for name in _SETTINGS}
        activation = getattr(self.layer, "activation", None)
        found["activation"] = getattr(activation, "__name__", None) if is_stock(activation) else None
        return {name: value for name, value in found.items() if isinstance(value, (bool, float, str))}

    @property
    def wrapped(self) -> list[Any]:
        """The layer inside a TimeDistributed or a Bidirectional."""
        is_wrapper = not callers.bases_of(self.layer).isdisjoint(("Wrapper", "Bidirectional"))
        return [getattr(self.layer, name, None) for name in ("layer", "forward_layer", "backward_layer") if is_wrapper]

    @property
    def held(self) -> list[Any]:
        """The attributes of a layer of the user's."""
        return [] if is_stock(self.layer) else list(vars(self.layer).values())


class Layers:
    def __init__(self) -> None:
        self._made: dict[int, KnownLayer] = {}
        self.weights: dict[str, str] = {}  # the key of each layer's first, by the layer's label
        self._called: dict[str, None] = {}  # the labels, in the order of first calls
        self._counts: Counter[str] = Counter()
        self._models: dict[int, Model] = {}

    def add(self, layer: Layer) -> None:
        """What a stock layer makes for itself, such as a cell, differs between versions, and counts as part of it."""
        if "Model" in callers.bases_of(layer):
            self._models[id(layer)] = layer
        if id(layer) in self._made or not _is_plain_layer(layer):
            return
        makers = (callers.self_of(frame) for frame in callers.frames() if frame.f_code.co_name != "__call__")
        if not any(each is not layer and _is_plain_layer(each) and _makes_its_own(each) for each in makers):
            kind = class_name(layer)
            self._made[id(layer)] = KnownLayer(layer, kind, self._counts[kind])
            self._counts[kind] += 1

    def settings(self) -> dict[str, dict[str, Any]]:
        """By each layer's name."""
        wrapped = {id(each) for made in self._made.values() for each in made.wrapped}
        held = {id(each) for made in self._made.values() for each in made.held}
        frozen = (model for model in self._models.values() if not getattr(model, "trainable", True))
        in_frozen = {id(each) for model in frozen for each in _layers_in(model)}
        return {
            made.layer.name: {
                **made.settings(),
                "is_wrapped": key in wrapped,
                "is_held": key in held,
                "is_in_frozen_model": key in in_frozen,
            }
            for key, made in self._made.items()
            if hasattr(made.layer, "name")
        }

    def note_call(self, layer: Layer) -> None:
        known = self.of(layer)
        if known is not None:
            self._called.setdefault(known.label)

    def weight_before(self, known: KnownLayer) -> str:
        """A weight of this layer, or else of the last one with weights that was first called before it."""
        earlier = list(itertools.takewhile(known.label.__ne__, self._called))
        return next(filter(None, map(self.weights.get, [known.label, *reversed(earlier)])), "")

    def of(self, value: Any) -> KnownLayer | None:
        return self._made.get(id(value))

    def running(self) -> KnownLayer | None:
        """The innermost layer on the call stack."""
        return next(filter(None, (self.of(callers.self_of(frame)) for frame in callers.frames())), None)


def full_dropouts(model: Model) -> list[str]:
    dropouts = (layer for layer in _layers_in(model) if is_stock(layer) and class_name(layer) == "Dropout")
    return [layer.name for layer in dropouts if isinstance(layer.rate, (int, float)) and layer.rate == 1]


def _layers_in(model: Model) -> list[Layer]:
    return [each for layer in getattr(model, "layers", ()) for each in (layer, *_layers_in(layer))]


def _is_plain_layer(value: Any) -> bool:
    bases = callers.bases_of(value)
    return "Layer" in bases and "Metric" not in bases and not bases & {"Model", "Network"}


def _makes_its_own(layer: Layer) -> bool:
    return is_stock(layer) or not callers.bases_of(layer).isdisjoint(("RNN", "Bidirectional"))
