"""Makes the loader's own classes for a Keras, and lets that Keras find them again in a model that it saved."""

from __future__ import annotations

import functools
import re
from typing import Any

from ..._formulas import saved_names, update_rules
from ..._keras import private, saved_functions
from ..._keras.families import Family
from . import removed_layers, stand_ins, variants
from .archive import KERAS2_VARIANT

_PACKAGE = "legacy_grads"


@functools.lru_cache(maxsize=None)
def variant(family: Family, prefix: str, base: type) -> Any:
    return _mixed_class(family, prefix + base.__name__, variants.mixin(prefix, base, family.is_keras3), base)


@functools.lru_cache(maxsize=None)
def removed_layer(family: Family, name: str) -> Any:
    return _mixed_class(family, name, removed_layers.ALL[name], family.api.layers.Layer)


@functools.lru_cache(maxsize=None)
def old_loss(family: Family) -> Any:
    return _mixed_class(family, "OldLoss", saved_names.OldLoss, family.api.losses.Loss)


@functools.lru_cache(maxsize=None)
def old_optimizer(family: Family, kind: str) -> Any:
    base = family.api.optimizers.Optimizer if family.is_keras3 else stock_optimizer(family, kind)
    return _mixed_class(family, f"Old{kind}", variants.optimizer_mixin(kind, family.is_keras3), base)


@functools.lru_cache(maxsize=None)
def unknown_optimizer(family: Family) -> Any:
    return _mixed_class(family, "UnknownOptimizer", stand_ins.UnknownOptimizer, stock_optimizer(family, "SGD"))


@functools.lru_cache(maxsize=None)
def unknown_initializer(family: Family) -> Any:
    return _mixed_class(family, "UnknownInitializer", stand_ins.UnknownInitializer, family.api.initializers.Initializer)


_OTHER_CLASSES = {"OldLoss": old_loss, "UnknownOptimizer": unknown_optimizer, "UnknownInitializer": unknown_initializer}


def stock_optimizer(family: Family, kind: str) -> Any:
    """The installed optimizer class of this kind. In Keras 2 it is that of TF 2.10, which is now called legacy."""
    optimizers = family.api.optimizers
    return getattr(optimizers if family.is_keras3 else getattr(optimizers, "legacy", optimizers), kind)


def _mixed_class(family: Family, name: str, mixin: type, base: type) -> Any:
    return registered(family, type(base)(name, (mixin, base), {"__module__": __name__}))


def registered(family: Family, value: Any) -> Any:
    utils = family.api.utils
    if not hasattr(utils, "register_keras_serializable"):
        utils.get_custom_objects()[value.__name__] = value
        return value
    saved_functions.keep_registered_names()
    key = f"{_PACKAGE}>{value.__name__}"
    if hasattr(utils, "get_registered_name") and utils.get_registered_name(value) == key:
        # Leaving a custom object scope drops the entry, but TF 2.2 refuses to register an object twice.
        utils.get_custom_objects()[key] = value
    elif utils.get_custom_objects().get(key) is not value:
        utils.get_custom_objects().pop(key, None)
        try:
            utils.register_keras_serializable(_PACKAGE)(value)
        except ValueError:  # TF 2.1 refuses too, and has no get_registered_name
            utils.get_custom_objects()[key] = value
    return value


def register_those_in(config: str, family: Family) -> None:
    """Prepares Keras for a file that was saved from a model of this loader's."""
    for name, function in saved_names.FUNCTIONS.items():
        if name in config:
            family.api.utils.get_custom_objects()[name] = registered(family, function)
    for name in set(re.findall(rf"{_PACKAGE}>(\w+)", config)):
        _class_called(name, family)
    if not family.is_keras3:
        for prefixes, base in set(KERAS2_VARIANT.findall(config)):
            found = registered(family, _class_called(prefixes + base, family))
            family.api.utils.get_custom_objects()[prefixes + base] = found
    for kind in update_rules.RULES:
        if re.search(rf"\bOld{kind}\b", config):
            found = registered(family, old_optimizer(family, kind))
            family.api.utils.get_custom_objects()[found.__name__] = found
    for name, make in _OTHER_CLASSES.items():
        if name in config:
            family.api.utils.get_custom_objects()[name] = registered(family, make(family))


def _class_called(name: str, family: Family) -> Any:
    for prefix in variants.PREFIXES:
        if name.startswith(prefix):
            base = _class_called(name[len(prefix) :], family)
            return base and variant(family, prefix, base)
    if family.is_keras3 and name in removed_layers.ALL:
        return removed_layer(family, name)
    if family.is_keras3 and name == "Functional":
        return private.functional_class(family.package)
    return getattr(family.api.layers, name, None) or getattr(family.api, name, None)
