"""Scripts imported public functions from the files that defined them, and many have since moved to other files."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from ..._changes.versions import Version
from .. import stock
from ..facade import no_attribute, table


def restore(era: Version) -> None:
    for package in ("framework", "ops", "training"):
        for module in stock.loaded_below(f"tensorflow.python.{package}"):
            vars(module).setdefault("__getattr__", functools.partial(_moved, module.__name__))


def _moved(module: str, name: str) -> Any:
    origin = None if name.startswith("__") else table("tf1.15-private").get(module, {}).get(name)
    if origin is None:
        raise no_attribute(module, name)
    path, _, public = origin.partition(":")
    return getattr(importlib.import_module(path), public)
