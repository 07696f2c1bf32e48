"""Gives each layer class of the installed Keras a subclass that behaves as in 2.2.4.

The subclasses form the same tree as their originals: `Dense` comes before `Layer` in both. So `isinstance` works as it
did, and what is put into the mirror of `Layer` reaches every layer.
"""

from __future__ import annotations

import functools
from typing import Any

from ... import _changes as changes
from ..._formulas.masks import Repeating
from .. import stock
from . import arguments, initializers, layer_variants, scope, sessions
from .batch_norm import BatchNormalization
from .compiling import Compiling
from .fitting import Fitting
from .layer import Layer, plain_shapes
from .network import Functional, Network, Sequential

HANDLES = (changes.MASKED_OUTPUTS,)
LAYER = stock.source("engine.base_layer").Layer
_MODEL = stock.source("engine.training").Model
_FUNCTIONAL = stock.source("engine.functional").Functional
# Keras swaps these bases in and out as the mode changes. 2.2.4 had only graphs.
_IN_GRAPH_MODE = {LAYER: stock.source("engine.base_layer_v1").Layer, _MODEL: stock.source("engine.training_v1").Model}
_versions = stock.source("utils.version_utils")


class _BecomesFunctional(scope.Mixin):  # type: ignore[misc]
    """A subclass of Model that passes inputs and outputs up is a functional model."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        functional, model = mirror(_FUNCTIONAL), mirror(_MODEL)
        if isinstance(self, functional) or not (len(args) == 2 or "outputs" in kwargs):
            super().__init__(*args, **kwargs)
            return
        for cls in type(self).__mro__:
            if model in cls.__bases__:
                cls.__bases__ = tuple(functional if base is model else base for base in cls.__bases__)
        functional.__init__(self, *args, **kwargs)


_MIXINS: dict[str, tuple[type, ...]] = {
    "Layer": (Layer,),
    "Model": (Fitting, Compiling, _BecomesFunctional, Network),
    "Functional": (Functional,),
    "Sequential": (Sequential,),
    "BatchNormalization": (BatchNormalization,),
    "BaseRandomLayer": (layer_variants.SeededByNumPy,),
    "InputLayer": (layer_variants.InputLayer,),
    "Lambda": (layer_variants.Lambda,),
    "ReLU": (layer_variants.MaskPassing,),
    "Dot": (layer_variants.Dot,),
    "RNN": (layer_variants.FlatStates, Repeating),
    "UpSampling2D": (layer_variants.UpSampling2D,),
    **dict.fromkeys(("SimpleRNN", "GRU", "LSTM"), (layer_variants.StateFirst,)),
}


def mirror(cls: Any) -> Any:
    return _mirror(_IN_GRAPH_MODE.get(cls, cls))


@functools.lru_cache(maxsize=None)
def _mirror(cls: Any) -> Any:
    for eager, graph in _IN_GRAPH_MODE.items():
        _versions.swap_class(_MODEL if cls is _IN_GRAPH_MODE[_MODEL] else cls, eager, graph, False)
    if cls in _IN_GRAPH_MODE.values():
        parents = [] if cls is _IN_GRAPH_MODE[LAYER] else [mirror(LAYER)]
    else:
        parents = [mirror(base) for base in cls.__bases__ if issubclass(base, LAYER)]
    name = "Model" if cls is _FUNCTIONAL else cls.__name__

    @scope.scoped
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        if not stock.is_called_by_keras(2):
            args, kwargs = arguments.for_layer(name, args, kwargs)
        super(made, self).__init__(*args, **kwargs)

    def compute_output_shape(self: Any, input_shape: Any) -> Any:
        shape = super(made, self).compute_output_shape(input_shape)
        return shape if stock.is_called_by_keras(1) else plain_shapes(shape)

    members = {"__init__": __init__, "__new__": _new, "__module__": cls.__module__, "_mirrors": cls}
    members["compute_output_shape"] = compute_output_shape
    members["from_config"] = classmethod(scope.scoped(cls.from_config.__func__))
    made: Any = type(cls)(name, (*_MIXINS.get(cls.__name__, ()), cls, *parents), members)
    return made


def _new(cls: Any, *args: Any, **kwargs: Any) -> Any:
    if stock.v1.executing_eagerly_outside_functions():
        raise RuntimeError(
            "Keras 2.2.4 has no eager mode. Use tf.keras here, or run a script for TF 2 with --from tf2.2."
        )
    is_graph = len(args) + len({"inputs", "input", "outputs", "output"} & set(kwargs)) >= 2
    return object.__new__(mirror(_FUNCTIONAL) if cls is mirror(_MODEL) and is_graph else cls)


def _substitute_in_scope() -> None:
    selector = _versions.LayerVersionSelector
    original = selector.__new__

    def new(cls: Any, *args: Any, **kwargs: Any) -> Any:
        is_stock = cls.__module__.startswith((f"{stock.SOURCE}.layers.", f"{stock.SOURCE}.engine."))
        if scope.is_active() and is_stock and "legacy_" not in cls.__module__:
            return object.__new__(mirror(cls))
        return original(cls, *args, **kwargs)

    selector.__new__ = staticmethod(new)

    @stock.around(stock.source("initializers"), "get")
    def get(original: Any, identifier: Any) -> Any:
        return initializers.get(identifier) if scope.is_active() else original(identifier)

    @stock.around(stock.source("initializers"), "serialize")
    def serialize(original: Any, initializer: Any, *args: Any, **kwargs: Any) -> Any:
        is_old = isinstance(initializer, initializers.Initializer)
        return initializers.serialize(initializer) if is_old else original(initializer, *args, **kwargs)


_substitute_in_scope()
sessions.restore()
