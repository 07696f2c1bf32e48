"""The private parts of Keras 3 that the pinned objects build on."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from typing import Any

from .._keras import private
from .._keras.process import is_on_tensorflow
from .._tensorflow.core import load as load_tensorflow
from .._tensorflow.core import release
from .._values.framework_types import Config, Function, Layer, Model, Optimizer, Variable
from ..errors import StackError


def load() -> Any:
    if "tensorflow" not in sys.modules and importlib.util.find_spec("keras"):
        importlib.import_module("keras")  # only that tells its backend
    if is_on_tensorflow() and release(load_tensorflow().__version__) < (2, 16):
        raise StackError("legacy_grads.pinned is for Keras 3, which comes with TensorFlow 2.16 and later. Upgrade it.")
    return importlib.import_module("keras")


def stateless_scope() -> Any:
    return private.module("keras.src", "backend.common.stateless_scope").get_stateless_scope()


def merge_class() -> Any:
    load()
    return private.module("keras.src", "layers.merging.base_merge").Merge


def function_config(function: Function) -> Any:
    """What a function is saved as. By Keras's own way, ours would be read back as Keras's, or not at all."""
    is_ours = (getattr(function, "__module__", None) or "").startswith(f"{__package__}.")
    return function.__name__ if is_ours else load().saving.serialize_keras_object(function)


def function_from(config: Config) -> Any:
    """A name stays a name, for the caller to look up among the old functions."""
    return config if isinstance(config, str) else load().saving.deserialize_keras_object(config)


def set_own_trainable(layer: Layer, trainable: bool) -> None:
    """The public setter hands the flag on to the layers and weights inside."""
    layer._trainable = bool(trainable)


def own_trainable_weights(layer: Layer) -> list[Any]:
    """Those that train when the layer does."""
    return list(layer._trainable_variables)


def track(layer: Layer, variable: Variable) -> None:
    layer._track_variable(variable)


def compile_arguments(model: Model) -> dict[str, Any]:
    return dict(model._compile_config.config)


def divides_activity() -> bool:
    """Whether this version divides an activity penalty by the number of rows."""
    return private.mentions(load().layers.Layer.__call__, "divide_no_nan")


def share_counter_and_rate(optimizer: Optimizer, source: Optimizer) -> None:
    for name in ("_iterations" if hasattr(source, "_iterations") else "iterations", "_learning_rate"):
        own, shared = getattr(optimizer, name), getattr(source, name)
        optimizer._variables[:] = [shared if variable is own else variable for variable in optimizer._variables]
        optimizer.__dict__[name] = shared


def keep_state(optimizer: Optimizer, variable: Variable) -> None:
    optimizer._track_variable(variable)
