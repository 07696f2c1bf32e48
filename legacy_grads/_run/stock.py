"""Finds things in the installed Keras 2, which is `tf_keras`, or `keras` beside TensorFlow 2.15."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from typing import Any, Iterator

from .._tensorflow.core import load

tf: Any = load()
v1: Any = tf.compat.v1
PACKAGE = "tf_keras" if os.environ.get("TF_USE_LEGACY_KERAS") == "1" else "keras"
SOURCE = f"{PACKAGE}.src"


def source(path: str) -> Any:
    return importlib.import_module(f"{SOURCE}.{path}")


def api(major: int, path: str = "") -> Any:
    """The public module as TF 1 or TF 2 has it, or None."""
    return optional(f"{PACKAGE}.api._v{major}.keras.{path}".rstrip("."))


@functools.lru_cache(maxsize=None)
def optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return None


def is_within(name: str, *packages: str) -> bool:
    return f"{name}.".startswith(tuple(f"{package}." for package in packages))


def loaded_below(package: str) -> Iterator[Any]:
    return (module for name, module in sorted(sys.modules.items()) if f"{name}.".startswith(f"{package}."))


def replace_everywhere(old: object, new: object) -> None:
    """Replaces a function in all of Keras: also under its second names, and where Keras has imported it."""
    for module in loaded_below(PACKAGE):
        vars(module).update({name: new for name, value in vars(module).items() if value is old})


backend: Any = source("backend")
