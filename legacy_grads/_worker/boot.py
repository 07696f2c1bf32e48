"""The first code that a worker runs. It arrives over standard input with the package's source.

So the worker's Python needs nothing of ours installed, and shares neither files nor packages with the caller.
Only the standard library may be imported here.
"""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
import os
import sys
import tempfile
from typing import Any, Mapping


def main(sources: Mapping[str, tuple[str, str]], data: Mapping[str, str], has_own_view: bool) -> None:
    """`sources` has each module's file name and text, and `data` the text of other files, by their names."""
    if importlib.util.find_spec("numpy") is None:
        sys.exit("This Python has no NumPy. Install it with your framework, as in: pip install numpy tensorflow")
    sys.meta_path.insert(0, _SentModules(sources, data))
    if hasattr(os, "fork"):
        folder = importlib.import_module("legacy_grads._worker.supervisor").fork(has_own_view)
    else:
        folder = os.path.join(tempfile.gettempdir(), "legacy-grads-" + os.urandom(8).hex())
        importlib.import_module("legacy_grads._worker.view").current.obstacles = ["it cannot fork a process"]
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever the model prints or reads, from C too, stays off the protocol's two pipes.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    importlib.import_module("legacy_grads._worker.server").serve(requests, replies, folder)


class _SentModules(importlib.abc.MetaPathFinder, importlib.abc.ExecutionLoader):
    def __init__(self, sources: Mapping[str, tuple[str, str]], data: Mapping[str, str]) -> None:
        self._sources = sources
        self._data = data

    def get_data(self, path: str) -> bytes:
        return self._data[path].encode()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return importlib.util.spec_from_loader(name, self) if name in self._sources else None

    def get_filename(self, name: str) -> str:
        return self._sources[name][0]

    def get_source(self, name: str) -> str:
        return self._sources[name][1]

    def is_package(self, name: str) -> bool:
        return self.get_filename(name).endswith("__init__.py")
