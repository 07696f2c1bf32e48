"""Turns a name or a config into an object, as the `get` functions of Keras do."""

from __future__ import annotations

import importlib
from typing import Any

from .. import stock


def serialize(value: Any) -> Any:
    return stock.source("saving.legacy.serialization").serialize_keras_object(value)


def find(part: str, identifier: Any, custom_objects: Any = None) -> Any:
    """Looks in the custom objects, then in that part of `keras`."""
    if not isinstance(identifier, (str, dict)):
        return identifier
    name, config = (
        (identifier, None) if isinstance(identifier, str) else (identifier["class_name"], identifier["config"])
    )
    if isinstance(config, str):  # a function, as the installed Keras writes it
        name, config = config, None
    module = importlib.import_module(f"keras.{part}")
    found = stock.source("saving.object_registration").get_registered_object(name, custom_objects)
    found = found or getattr(module, name, None) or (part == "optimizers" and getattr(module, name.lower(), None))
    if not found:
        raise ValueError(f"keras.{part} has no {name!r}. If it is your own, pass it in custom_objects.")
    if isinstance(found, type):
        return found.from_config(config) if config and hasattr(found, "from_config") else found(**config or {})
    return found
