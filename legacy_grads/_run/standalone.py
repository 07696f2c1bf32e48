"""Opens pickles from the time when this was a package, which imitated Keras 2.2.4 where the real one was not at hand.

They name classes and functions in its modules. Each now leads to the real Keras's own of that name.
"""

from __future__ import annotations

import functools
import importlib
import io
import sys
from typing import Any

from .._changes.versions import Version
from .._values.framework_types import Model
from ..errors import StackError
from .facade import Facade, no_attribute

__path__: list[str] = []  # so that Python looks for submodules

# For each of its modules, where below `keras` the names are.
_HOMES = {
    "backend": ("backend", "backend.tensorflow_backend"),
    "callbacks": ("callbacks",),
    "initializers": ("initializers",),
    "inputs": ("layers",),
    "interfaces": ("legacy.interfaces",),
    "keras1_layers": ("layers",),
    "lookup": ("utils.generic_utils",),
    "losses": ("losses",),
    "metrics": ("metrics",),
    "objective": ("engine.training_utils",),
    "optimizers": ("optimizers",),
    "saving": ("models", "engine.saving"),
    "tensorboard": ("callbacks",),
    "utils": ("utils.generic_utils", "utils.conv_utils"),
}
_RENAMED = {"serialize": "serialize_keras_object"}


def _model_from_bytes(data: bytes) -> Model:
    """A model was pickled as its .h5 file."""
    import h5py

    with h5py.File(io.BytesIO(data), "r") as file:
        return importlib.import_module("keras").models.load_model(file)


def _find(module: str, name: str) -> Any:
    if name == "from_bytes":
        return _model_from_bytes
    keras = importlib.import_module("keras")
    if not Version.of(getattr(keras, "__version__", "2.15")).is_standalone:  # its names have other formulas
        raise StackError(
            f"This pickle holds {name} of Keras 2.2.4. Open it under `legacy-grads run`, or after lg.enable_legacy()."
        )
    for home in _HOMES[module]:
        found = getattr(importlib.import_module(f"keras.{home}"), _RENAMED.get(name, name), None)
        if found is not None:
            return found
    raise no_attribute(f"{__name__}.{module}", name)


for _module in _HOMES:
    _path = f"{__name__}.{_module}"
    sys.modules[_path] = Facade(_path, functools.partial(_find, _module), list)
