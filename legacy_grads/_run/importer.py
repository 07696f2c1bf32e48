"""Answers `import tensorflow...` and `import keras...`. The first of these loads TensorFlow and restores the era."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import sys
from typing import Any, Callable, Sequence

from .._changes.versions import Version
from .._tensorflow.core import load, release
from .._values.framework_types import Module
from ..errors import StackError
from .eras import FIRST_HOST, OLD_NAMES, name_of
from .real_keras.wanted import WantedKeras

_ROOTS = ("tensorflow", "keras")
_COMPANIONS = ("keras_applications", "keras_preprocessing")


class _Importer(importlib.abc.MetaPathFinder):
    def __init__(self, era: Version, keras: WantedKeras) -> None:
        self._era = era
        self._keras = keras
        self._is_starting = False
        self._names: Any = None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Module = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name in _COMPANIONS and self._era.is_tf1 and not self._is_starting:
            return self._companion(name)
        if self._is_starting or name.partition(".")[0] not in _ROOTS:
            return None
        if name in _ROOTS:  # it waits for the import itself, so that a script can first set TensorFlow's variables
            return importlib.machinery.ModuleSpec(name, Alias(lambda: self._root(name)), is_package=True)
        module = self._names and self._names.module(name)
        return module and importlib.machinery.ModuleSpec(name, Alias(lambda: module), is_package=True)

    def _companion(self, name: str) -> importlib.machinery.ModuleSpec | None:
        """Scripts import these directly too, and at times before Keras."""
        installed = importlib.machinery.PathFinder.find_spec(name)
        folder = self._keras.cached() if installed else self._keras.folder()
        return importlib.machinery.PathFinder.find_spec(name, [folder]) if folder else None

    def _root(self, name: str) -> Any:
        if self._names is None:
            self._is_starting = True
            try:
                self._start()
            finally:
                self._is_starting = False
        return importlib.import_module(name) if self._names is None else self._names.module(name)

    def _start(self) -> None:
        version = load().__version__
        if release(version) == release(OLD_NAMES[self._era].tensorflow):
            sys.meta_path.remove(self)
            if self._keras.version is not None:
                self._keras.put_on_path()
            return
        if release(version) < FIRST_HOST:
            del sys.modules["tensorflow"]  # or a second import would silently succeed
            raise StackError(
                f"TensorFlow {version} cannot stand in for {name_of(self._era)}. That takes 2.15 or later: "
                "pip install --upgrade tensorflow tf-keras"
            )
        from .restore import restore

        self._names = restore(self._era, self._keras)


class Alias(importlib.abc.Loader):
    """Puts an existing module in the place of the new one."""

    def __init__(self, find: Callable[[], Any]) -> None:
        self._find = find

    def create_module(self, spec: Any) -> None:
        self._module = self._find()

    def exec_module(self, module: Module) -> None:
        sys.modules[module.__name__] = self._module


def install(era: Version, keras: WantedKeras) -> None:
    # After the finder of a watch, which must see the first import.
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.BuiltinImporter), _Importer(era, keras))
