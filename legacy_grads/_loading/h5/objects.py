"""The activations, initializers, regularisers and constraints in a layer's config."""

from __future__ import annotations

import inspect
from typing import Any

from ... import _changes as changes
from ..._formulas.activations import keras2_hard_sigmoid, tf1_selu
from ..._keras.families import Family
from ..._values.framework_types import Module
from .archive import Archive, Config, is_object
from .custom import CustomObjects, missing
from .registry import registered, unknown_initializer
from .stock_names import had

KINDS = ("activation", "initializer", "regularizer", "constraint")
_ACTIVATIONS = {"softmax_v2": "softmax", "log_softmax_v2": "log_softmax"}


def kind_of(key: str) -> str | None:
    return next((kind for kind in KINDS if key == kind or key.endswith("_" + kind)), None)


def parameters(cls: type) -> set[str]:
    """The names that a class's constructor, or one that it hands `**kwargs` to, takes."""
    names: set[str] = set()
    for constructor in (vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)):
        found = inspect.signature(constructor).parameters
        names.update(found)
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in found.values()):
            break
    return names


def instance(cls: type, config: Config) -> Any:
    if not isinstance(cls, type):
        return cls(**config)
    return cls.from_config(dict(config)) if hasattr(cls, "from_config") else cls(**config)


def stock(module: Module, name: str) -> Any:
    """What `keras.losses`, say, has under this name. Some versions answer an unknown name with the name itself."""
    try:
        found = module.get(name)
    except ValueError:
        return None
    return found if callable(found) else None


class ObjectBuilder:
    def __init__(self, archive: Archive, family: Family, custom: CustomObjects) -> None:
        self._writer, self._family, self._custom = archive.writer, family, custom
        self._trains_as_in_tf1 = archive.training is not None and not archive.is_early_tf2

    def get(self, kind: str, saved: Any, layer: str) -> Any:
        name, config = (saved["class_name"], saved["config"]) if is_object(saved) else (saved, None)
        if name == "function" and isinstance(config, str):
            name, config = config, None
        found = self._custom.override(name) or self._stock(kind, name, config) or self._custom.any(name)
        if found is None and kind == "initializer":
            return self._unknown_initializer(name)
        if found is None:
            placeholder = "function" if config is None else name.rpartition(">")[2]
            raise missing(f"the layer {layer!r} has the unknown {kind} {name!r}", name, placeholder)
        if config is None:
            return found() if isinstance(found, type) else found
        if kind != "initializer":
            return instance(found, config)
        try:
            return instance(found, {key: value for key, value in config.items() if key != "dtype"})
        except (TypeError, ValueError):
            return self._unknown_initializer(name)

    def _unknown_initializer(self, name: str) -> Any:
        return registered(self._family, unknown_initializer(self._family))(name)

    def _stock(self, kind: str, name: str, config: Config | None) -> Any:
        module = getattr(self._family.api, kind + "s")
        if kind == "activation" and not had(self._writer, kind, name):
            return None
        has_changed = changes.HARD_SIGMOID.separates(self._writer, self._family.generation)
        if kind == "activation" and name == "hard_sigmoid" and has_changed:
            return registered(self._family, keras2_hard_sigmoid)
        has_changed = changes.SELU_AT_ZERO.separates(self._writer, self._family.generation)
        if kind == "activation" and name == "selu" and has_changed and self._trains_as_in_tf1:
            return registered(self._family, tf1_selu)
        if kind == "activation" and config is None:
            return stock(module, _ACTIVATIONS.get(name, name))
        if (
            kind == "initializer"
            and name == "Constant"
            and not isinstance((config or {}).get("value", 0), (int, float))
        ):
            return None
        return getattr(module, name, None)
