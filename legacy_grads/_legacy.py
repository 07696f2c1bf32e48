"""The first release called `_run` this, and what was pickled under it still names modules by that path."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import sys
from types import ModuleType
from typing import Sequence

from ._values.framework_types import Module

__path__: list[str] = []  # so that Python asks for submodules


class _Renamed(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Module = None
    ) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name.startswith(f"{__name__}.") else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(module.__name__.replace("._legacy.", "._run.", 1))


sys.meta_path.insert(0, _Renamed())
