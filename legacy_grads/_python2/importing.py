"""Converts a program's own files as they are imported. Nothing is written, not even bytecode."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import os
import site
import sys
import warnings
from types import CodeType
from typing import Any, Sequence

from .._values.cache import folder_of
from .._values.framework_types import Function, Module
from .._values.patching import intercepting
from .conversion import converted


class Python2(importlib.abc.MetaPathFinder):
    def __init__(self, program: str, library: str) -> None:
        self._library = library
        self._lines: dict[str, list[str]] = {}
        # A library that is installed from its own folder is on the path already.
        own = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *_folders_around(program)]
        added = {os.path.abspath(each) for each in sys.path[1:]} - set(map(os.path.abspath, own))
        ours = (folder_of(""), os.path.dirname(os.path.dirname(__file__)), os.path.dirname(site.__file__))
        self._foreign = tuple(os.path.join(each, "") for each in (*added, *ours))

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), self)

        @intercepting(linecache, "updatecache")
        def updatecache(original: Function, path: str, *args: Any, **options: Any) -> list[str]:
            """AutoGraph compiles a function anew from its lines, so those must be the converted ones."""
            if path not in self._lines:
                return original(path, *args, **options)
            linecache.cache[path] = (0, None, self._lines[path], path)
            return self._lines[path]

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Module = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is not None and type(spec.loader) is importlib.machinery.SourceFileLoader:
            file = os.path.abspath(str(spec.origin))
            if not file.startswith(self._foreign) and f"-packages{os.sep}" not in file:
                spec.loader = _Loader(name, file, self)
        return spec

    def compiled(self, source: str | bytes, path: str, *, is_in_package: bool) -> CodeType:
        text = source if isinstance(source, str) else importlib.util.decode_source(source)
        result = converted(text, path, self._library, is_in_package=is_in_package)
        self._lines[path] = [f"{line}\n" for line in result.code.split("\n")]
        linecache.cache.pop(path, None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of escapes in strings
            return compile(result.tree(), path, "exec", dont_inherit=True)


def _folders_around(path: str) -> list[str]:
    parent = os.path.dirname(os.path.abspath(path))
    return [] if parent == os.path.abspath(path) else [parent, *_folders_around(parent)]


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, python2: Python2) -> None:
        super().__init__(name, path)
        self._python2 = python2

    def get_code(self, name: str) -> CodeType:
        is_in_package = "." in self.name or self.is_package(self.name)
        return self._python2.compiled(self.get_data(self.path), self.path, is_in_package=is_in_package)
