"""`tensorflow` itself: for TF 1 that is `compat.v1`, with what has since left it."""

from __future__ import annotations

import functools
import importlib
import sys
import types
from typing import Any

from .._changes.versions import Version
from . import stock
from .eras import OLD_NAMES
from .facade import Facade, no_attribute, overlay
from .keras_names import TfKerasNames
from .real_contrib import sources

_IN_KERAS = ("losses", "metrics", "optimizers", "initializers")
_SHARED = ("compat", "python", "core", "compiler", "tools", "_api", "__internal__", "__operators__")


class TensorFlowNames:
    def __init__(self, era: Version, tf_keras: TfKerasNames) -> None:
        self._era, self._tf_keras = era, tf_keras
        self._api = stock.v1 if era.is_tf1 else stock.tf
        self._root = Facade("tensorflow", self._find, lambda: [*dir(self._api), "__internal__", "__operators__"])
        vars(self._root).update({name: getattr(stock.tf, name) for name in ("__path__", "__file__", "__doc__")})
        vars(self._root).update(__version__=OLD_NAMES[era].tensorflow, __wrapped__=stock.tf)
        if era.is_tf1:
            vars(self._root).update(
                VERSION=OLD_NAMES[era].tensorflow, version=overlay(self._api.version, VERSION=OLD_NAMES[era].tensorflow)
            )
            stock.v1.config.experimental_list_devices = _device_names
            self._forget_tf2_modules()

    def _forget_tf2_modules(self) -> None:
        for name, module in list(sys.modules.items()):
            path = name.split(".")
            if path[0] != "tensorflow" or len(path) == 1 or path[1] in (*_SHARED, "keras"):
                continue
            if name != module.__name__:
                del sys.modules[name]
            elif path[1] in ("lite", "distribute") and self.module(name):  # also folders of TensorFlow's own source
                vars(module).setdefault("__getattr__", functools.partial(getattr, self.module(name)))

    def _find(self, name: str) -> Any:
        if name == "keras" or (name in _IN_KERAS and not self._era.is_tf1):
            return self._tf_keras.module(f"tensorflow.keras.{name}".replace("keras.keras", "keras"))
        if name == "estimator":
            return sources.estimator_api(1 if self._era.is_tf1 else 2)
        if name == "contrib" and self._era.is_tf1:
            return importlib.import_module("tensorflow.contrib")
        home = stock.tf if name in _SHARED else self._api
        if hasattr(home, name):
            return getattr(home, name)
        if name in _SHARED and f"tensorflow.{name}" in sys.modules:
            return sys.modules[f"tensorflow.{name}"]
        raise no_attribute("tensorflow", name)

    def module(self, name: str) -> Any:
        path = name.split(".")[1:]
        if not path:
            return self._root
        if path[0] in (*_SHARED, "contrib", "examples") or not self._era.is_tf1:
            return None
        found: Any = self._root
        for each in path:
            found = getattr(found, each, None)
        return found if isinstance(found, types.ModuleType) else None


def _device_names() -> list[str]:
    return [device.name for device in stock.tf.config.list_logical_devices()]
