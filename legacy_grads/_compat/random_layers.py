"""Turns off dropout and noise in a worker, so that two sides compute the same function."""

from __future__ import annotations

import importlib
import random
import sys
from typing import Any

import numpy as np

from . import layer_facts
from .families import base_layer_class, family_of_class, is_stock
from .layer_tree import LayerTree
from .process import has_tf_keras
from .state import disguised
from .tensorflow import load, release


def seed_everything() -> None:
    """Makes a spec's initial weights, and so its report, the same in every run."""
    random.seed(0)
    np.random.seed(0)
    load().compat.v1.set_random_seed(0)


def turn_off_random_layers(turned_off: set[str]) -> None:
    """From now on, dropout and noise layers act as in inference. Their names are added to `turned_off`.

    It has to happen at a layer's first call, since a graph keeps what the layer did then.
    """
    tf = load()
    modules = [sys.modules.get("keras"), tf.keras, importlib.import_module("tf_keras") if has_tf_keras() else None]
    classes = [module.layers.Layer for module in modules if module is not None]
    if release(tf.__version__) >= (2, 2):
        packages = {family.package for family in map(family_of_class, classes) if family and not family.is_keras3}
        classes += [importlib.import_module(f"{package}.engine.base_layer_v1").Layer for package in packages]
    for base in set(map(base_layer_class, classes)):
        base.__call__ = _quieting(base.__call__, turned_off)


def _quieting(call: Any, turned_off: set[str]) -> Any:
    seen: dict[int, Any] = {}

    def hook(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if id(layer) not in seen:
            for each in LayerTree(layer).layers:
                seen[id(each)] = each
                if _quiet(each):
                    turned_off.add(each.name)
        return call(layer, *args, **kwargs)

    return disguised(call, hook)


def _quiet(layer: Any) -> bool:
    attributes = vars(layer)
    if layer_facts.is_stochastic(layer):
        call = layer.call
        attributes["call"] = disguised(call, lambda inputs, *args, **kwargs: call(inputs, training=False))
        return True
    rates = [name for name in ("dropout", "recurrent_dropout", "_dropout") if isinstance(attributes.get(name), float)]
    rates = [name for name in rates if attributes[name] > 0 and is_stock(layer)]
    attributes.update(dict.fromkeys(rates, 0.0))
    return bool(rates)
