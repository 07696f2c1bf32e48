"""Names of NumPy, SciPy and scikit-learn that have merely moved resolve at their old paths."""

from __future__ import annotations

import copy
import functools
import importlib
import importlib.abc
import importlib.machinery
import sys
from typing import Any, Callable, Sequence

from .._values.dropped_names import MOVED
from .._values.framework_types import Function, Module
from .._values.patching import intercept
from .facade import Facade, no_attribute
from .importer import Alias

_OWNERS = {path.rpartition(".")[0] for path in MOVED}


def restore() -> None:
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder())
    for name in _OWNERS.intersection(sys.modules):
        _complete(sys.modules[name])


class _Finder(importlib.abc.MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Module = None) -> Any:
        if name not in _OWNERS and "." in MOVED.get(name, "."):
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is not None:
            spec.loader = copy.copy(spec.loader)
            intercept(spec.loader, "exec_module", _execute)
            return spec
        if name in MOVED:
            return importlib.machinery.ModuleSpec(name, Alias(lambda: importlib.import_module(MOVED[name])))
        module = Facade(name, functools.partial(_moved, name, None), lambda: _names_of(name))
        return importlib.machinery.ModuleSpec(name, Alias(lambda: module)) if "." in name else None


def _names_of(module: str) -> list[str]:
    return [path.rpartition(".")[2] for path in MOVED if path.rpartition(".")[0] == module]


def _execute(original: Function, module: Module) -> None:
    original(module)
    _complete(module)


def _complete(module: Module) -> None:
    names = module.__dict__
    names["__getattr__"] = functools.partial(_moved, module.__name__, names.get("__getattr__"))
    if any(owner.startswith(f"{module.__name__}.") for owner in _OWNERS):
        names.setdefault("__path__", [])  # a package that has become a file


def _moved(module: str, own: Callable[[str], Any] | None, name: str) -> Any:
    path = f"{module}.{name}"
    if own is not None:
        try:
            return own(name)
        except AttributeError:
            if path not in MOVED and path not in _OWNERS:
                raise
    if path in _OWNERS:
        return importlib.import_module(path)
    if path not in MOVED:
        raise no_attribute(module, name)
    home, _, new = MOVED[path].rpartition(".")
    return getattr(importlib.import_module(home), new) if home else importlib.import_module(new)
