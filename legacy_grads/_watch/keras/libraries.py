"""Finds the loaded modules of TensorFlow and Keras, and patches a function in all of them."""

from __future__ import annotations

import contextlib
import importlib
import sys
from typing import Any, Callable, Mapping

from ..._values.patching import Around, wrapped
from ..callers import is_library


def wrap_everywhere(arounds: Mapping[Any, Around]) -> None:
    """For functions that the libraries export under several names."""
    wrappers = {id(original): wrapped(original, around) for original, around in arounds.items()}
    for _, module in library_modules():
        for name, value in list(vars(module).items()):
            if id(value) in wrappers:
                setattr(module, name, wrappers[id(value)])


def cover_classes(*covers: Callable[[type], None]) -> None:
    """Shows each class of the libraries to each of these."""
    for name, module in library_modules():
        for value in list(vars(module).values()):
            if issubclass(type(value), type) and vars(value).get("__module__") == name:
                for cover in covers:
                    cover(value)


def library_modules() -> list[tuple[str, Any]]:
    return [(name, each) for name, each in list(sys.modules.items()) if is_library(name) and hasattr(each, "__dict__")]


def loaded(*names: str) -> list[Any]:
    """Those of the modules under `tensorflow.python` that this version has."""
    found = []
    for name in names:
        with contextlib.suppress(ImportError):
            found.append(importlib.import_module(f"tensorflow.python.{name}"))
    return found
