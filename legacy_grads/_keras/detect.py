"""Picks the adapter for a model."""

from __future__ import annotations

import contextlib
from typing import Iterator

from .._tensorflow.core import inside_function, load, process_mode
from .._values.framework_types import Model
from .._values.runtime import Runtime
from ..errors import ModelError, StackError
from . import private, state
from .adapter import Adapter, runtime_of
from .adapters_v1 import StandaloneAdapter, V1Adapter
from .adapters_v2 import Keras2Adapter, Keras3Adapter
from .families import Family, default_family, family_of
from .layer_tree import LayerTree, is_model


def runtime(model: Model = None) -> Runtime:
    load()
    if model is None:
        return runtime_of(process_mode(), default_family())
    with state.ONE_AT_A_TIME, _adapter(model) as adapter:
        return adapter.runtime()


@contextlib.contextmanager
def adapted(model: Model) -> Iterator[Adapter]:
    """The model's adapter, with its mode and graph current."""
    require_outside_function()
    with state.ONE_AT_A_TIME, _adapter(model) as adapter, adapter.entered():
        yield adapter


def require_outside_function() -> None:
    if inside_function():
        raise StackError(
            "legacy-grads returns NumPy arrays, so it cannot be called inside a tf.function, a layer or a loss. "
            "Call it from plain Python or a callback; inside, use tf.GradientTape."
        )


@contextlib.contextmanager
def _adapter(model: Model) -> Iterator[Adapter]:
    family = _family_of_model(model)
    if family.is_keras3:
        backend = family.api.backend.backend()
        if backend != "tensorflow":
            raise StackError(f"Keras runs on {backend} here. Set KERAS_BACKEND=tensorflow before importing it.")
        yield Keras3Adapter(model, family)
    elif family.is_standalone:
        yield StandaloneAdapter(private.working_model(model), family)
    else:
        with private.engine_classes(family.package, model, lambda: LayerTree(model).layers):
            yield (V1Adapter if private.is_v1_engine(model) else Keras2Adapter)(model, family)


def _family_of_model(model: Model) -> Family:
    load()
    family = family_of(model)
    if family is None or not is_model(model):
        fix = "Open a file with lg.load." if isinstance(model, str) else "For bare layers use lg.from_function."
        raise ModelError(f"Expected a Keras model, but got a {type(model).__name__}. {fix}")
    return family
