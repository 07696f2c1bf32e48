"""`keras` and its submodules."""

from __future__ import annotations

import functools
import importlib
import inspect
from typing import Any

from .. import stock
from ..keras_names import KerasNames, relative
from .scope import scoped

# For each part of Keras, the module here whose names take the place of the installed ones.
_OWN = {
    "backend": "backend",
    "callbacks": "callbacks",
    "initializers": "initializers",
    "losses": "losses",
    "metrics": "metrics",
    "optimizers": "optimizers",
    "engine.saving": "saving",
    "engine.input_layer": "inputs",
    "engine.training_utils": "objective",
    "utils": "utils",
    "legacy.interfaces": "interfaces",
    "legacy.layers": "keras1_layers",
}
_MAKES_LAYERS = ("layers", "engine", "models", "applications")


class StandaloneNames(KerasNames):
    root = "keras"

    def __init__(self) -> None:
        super().__init__("keras2.2.4", 1, "2.2.4")

    @functools.lru_cache(maxsize=None)  # noqa: B019 - there is one instance, and a name must keep its identity
    def _defined_in(self, home: str, name: str) -> Any:
        from . import mirrors

        path = relative(home)
        own = _OWN.get(path) or _OWN.get(path.partition(".")[0])
        own_names = vars(importlib.import_module(f"{__package__}.{own}")) if own else {}
        if name in own_names:
            return own_names[name]
        if path.startswith("applications"):
            from .applications import original

            found = original(path, name)
            if found is not None:
                return found
        if name == "Network":
            return mirrors.mirror(stock.source("engine.training").Model)
        found = super()._defined_in(home, name)
        if isinstance(found, type) and issubclass(found, mirrors.LAYER):
            return mirrors.mirror(found)
        return scoped(found) if inspect.isfunction(found) and path.startswith(_MAKES_LAYERS) else found
