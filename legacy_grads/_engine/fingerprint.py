"""Keys that change whenever a traced program would come out differently."""

from __future__ import annotations

import weakref
from typing import Any, Collection, Hashable

from .._keras import private
from .._keras.adapter import Adapter
from .._keras.families import is_stock
from .._keras.layer_facts import is_turned_off
from .._keras.layer_tree import weights_of
from .._tensorflow.core import tf
from .._values.framework_types import Model
from .._values.selectors import Output, Selector
from . import reach
from .reach import PLAIN, ByIdentity
from .request import Request


def of_request(request: Request) -> Hashable:
    """All but the code that it brings."""
    of = request.of
    # The index is fed, so that every class shares one program.
    asked = (_named(of.layer), of.logits) if isinstance(of, Output) else (callable(of) or of)
    sources = tuple(map(_named, request.sources))
    flags = request.training, request.backend, request.per_example, request.jit_compile, request.with_values
    return asked, sources, request.loss is None, flags


def _named(value: object) -> Hashable:
    return value if value is None or type(value) in (str, Selector) else ByIdentity(value)


def of_structure(adapter: Adapter, *, is_loss: bool) -> Hashable:
    """Which layers and weights the model has, and which `compile` it had last."""
    layers = tuple((ByIdentity(layer), layer.trainable, is_turned_off(layer)) for layer in adapter.tree.layers)
    weights = tuple(map(ByIdentity, weights_of(adapter.model)))
    trainable = tuple(map(id, weights_of(adapter.model, "trainable_weights")))
    compiled = (ByIdentity(adapter.compile_identity()), adapter.penalty_count()) if is_loss else None
    return layers, weights, trainable, compiled


class AttributeSurvey:
    """Sorts the attributes of a model's layers. It keeps no part of the model alive.

    Most can change only by being replaced, which a `Witness` sees: those make up `settings`. The others can change
    inside, and are looked into at every call.
    """

    def __init__(self, adapter: Adapter) -> None:
        layers, weights = adapter.tree.layers, weights_of(adapter.model)
        # A Sequential of Keras 3 runs a functional model of its own.
        networks = [private.network(layer) for layer in layers]
        inner = [network for network, layer in zip(networks, layers) if network is not None and network is not layer]
        self._known = {id(part) for part in (*layers, *inner, *weights)}
        self._backend = adapter.family.api.backend
        self._stock_parts: list[tuple[weakref.ref[Any], str]] = []
        self._user_parts: list[tuple[weakref.ref[Any], str]] = []
        self._user_layers = [weakref.ref(layer) for layer in layers if not reach.is_library(type(layer).__module__)]
        self._networks = [weakref.ref(layer) for layer in layers if private.constants_in_nodes(layer)]
        settings = [self._sorted(layer, private.settings_of(layer)) for layer in layers]
        for weight in weights:
            if not isinstance(weight, tf.Variable):  # Keras 3
                settings.append(self._sorted(weight, {"_regularizer": vars(weight).get("_regularizer")}))
        self.settings: Hashable = tuple(settings)

    def _sorted(self, holder: Any, attributes: dict[str, Any]) -> Hashable:
        marks = []
        for name, value in attributes.items():
            if isinstance(value, PLAIN):
                marks.append((name, reach.plain(value)))
                continue
            mark = self._fixed_mark(holder, value)
            if mark is None:
                mark = ByIdentity(value) if callable(value) else None
                is_setting = is_stock(value) if callable(value) else is_stock(holder)
                (self._stock_parts if is_setting else self._user_parts).append((weakref.ref(holder), name))
            marks.append((name, mark))
        return tuple(marks)

    def _fixed_mark(self, holder: Any, value: object) -> Hashable:
        """What stands for an attribute in the key. None for a value that can change inside."""
        if is_plain_tuple(value):
            return repr(value)
        if isinstance(value, (list, tuple, dict)):
            items = list(value.values() if isinstance(value, dict) else value)
            if not all(id(item) in self._known for item in items) or not reach.is_library(type(value).__module__):
                return None
            return repr(list(value)) if isinstance(value, dict) else None, tuple(map(id, items))
        if private.is_dtype_policy(value) or id(value) in self._known or reach.is_fixed(value):
            return ByIdentity(value)
        has_parts = callable(value) or isinstance(value, Collection) or hasattr(value, "__wrapped__")
        is_helper = is_stock(holder) and is_stock(value) and not has_parts
        return ByIdentity(value) if is_helper else None

    def state(self, model: Model, request: Request, is_loss: bool) -> Hashable | None:
        """All else that a trace could read. None if some of it cannot be seen."""
        if request.owner is not None and request.owner.has_hidden_state:
            return None
        values = self._near_values(model, request, is_loss) + _values(self._user_parts)
        values += [reach.UserLayer(layer()) for layer in self._user_layers]
        values += [tuple(private.constants_in_nodes(layer())) for layer in self._networks]
        found = reach.state_of(values, self._known)
        if request.owner is not None:
            request.owner.has_hidden_state = found is None
        return found

    def captures(self, model: Model, request: Request, is_loss: bool) -> Hashable:
        """The part of `state` that a `gradient_function` follows where the rest cannot be seen."""
        return reach.captures_of(self._near_values(model, request, is_loss), self._known)

    def _near_values(self, model: Model, request: Request, is_loss: bool) -> list[Any]:
        if not is_loss:
            code = [request.of if callable(request.of) else None]
        else:
            code = list(private.loss_as_given(model)) if request.loss is None else [request.loss]
        backend = self._backend
        return [*code, backend.epsilon(), backend.floatx(), backend.image_data_format(), *_values(self._stock_parts)]


def _values(parts: list[tuple[weakref.ref[Any], str]]) -> list[Any]:
    return [vars(holder()).get(name) for holder, name in parts]


def is_plain_tuple(value: object) -> bool:
    return type(value) is tuple and all(isinstance(item, PLAIN) or is_plain_tuple(item) for item in value)
