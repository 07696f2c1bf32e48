"""Turns off dropout and noise, so that two sides compute the same function."""

from __future__ import annotations

import contextlib
import functools
import importlib
import random
import sys
from typing import Any, Iterator

import numpy as np

from ...._keras import layer_facts
from ...._keras.adapter import Adapter
from ...._keras.families import base_layer_class, family_of_class, is_stock
from ...._keras.layer_tree import LayerTree
from ...._keras.ops import ops
from ...._keras.process import has_tf_keras, is_on_tensorflow
from ...._tensorflow import graph_walk
from ...._tensorflow.core import load, release
from ...._values.framework_types import Function, Layer
from ...._values.patching import disguised, patched
from ....errors import ModelError

_SEEN: dict[int, Any] = {}  # the layers that have been looked at


def forget_layers() -> None:
    _SEEN.clear()


def seed_everything() -> None:
    """Makes a spec's initial weights, and so its report, the same in every run."""
    random.seed(0)
    np.random.seed(0)
    if is_on_tensorflow():
        load().compat.v1.set_random_seed(0)


@functools.lru_cache(maxsize=None)
def turn_off_random_layers() -> set[str]:
    """From now on, dropout and noise layers act as in inference. Their names are added to the set that is returned.

    It has to happen at a layer's first call, since a graph keeps what the layer did then.
    """
    turned_off: set[str] = set()
    if not is_on_tensorflow():
        keras = sys.modules["keras"]
        keras.layers.Layer.__call__ = _quieting(keras.layers.Layer.__call__, turned_off)
        keras.random.dropout = _no_dropout("random.dropout", turned_off)
        return turned_off
    tf = load()
    modules = [sys.modules.get("keras"), tf.keras, importlib.import_module("tf_keras") if has_tf_keras() else None]
    classes = [module.layers.Layer for module in modules if module is not None]
    if release(tf.__version__) >= (2, 2):
        packages = {family.package for family in map(family_of_class, classes) if family and not family.is_keras3}
        classes += [importlib.import_module(f"{package}.engine.base_layer_v1").Layer for package in packages]
    for base in set(map(base_layer_class, classes)):
        base.__call__ = _quieting(base.__call__, turned_off)
    owners = [(tf.nn, "tf.nn"), (tf.compat.v1.nn, "tf.nn"), (tf.compat.v2.nn, "tf.nn")]
    owners += [(getattr(module, name, None), name) for module in modules for name in ("backend", "random")]
    for owner, name in owners:
        if hasattr(owner, "dropout"):
            owner.dropout = _no_dropout(f"{name}.dropout", turned_off)
    return turned_off


def _no_dropout(name: str, turned_off: set[str]) -> Any:
    """For the user's own layers and graphs."""

    def dropout(*args: Any, **kwargs: Any) -> Any:
        turned_off.add(name)
        return ops.identity(args[0] if args else kwargs.get("x", kwargs.get("inputs")))

    return disguised(dropout, dropout)


def _quieting(call: Function, turned_off: set[str]) -> Any:
    def hook(layer: Layer, *args: Any, **kwargs: Any) -> Any:
        if id(layer) not in _SEEN:
            for each in LayerTree(layer).layers:
                _SEEN[id(each)] = each
                changes = _quiet_attributes(each)
                if changes:
                    vars(each).update(changes)
                    turned_off.add(each.name)
        return call(layer, *args, **kwargs)

    return disguised(call, hook)


@contextlib.contextmanager
def random_layers_turned_off(adapter: Adapter, *, training: bool) -> Iterator[list[str]]:
    """The same for a while, for a model that is built already. Gives the layers' names."""
    layers = adapter.tree.layers
    is_live = training or any(layer_facts.fixed_training_arguments(adapter.tree).values())
    if adapter.keeps_own_graph and not is_live:
        yield []
        return
    names = []
    with contextlib.ExitStack() as stack:
        for layer in layers:
            changes = _quiet_attributes(layer)
            if changes:
                names.append(layer.name)
                for name, value in {**changes, layer_facts.TURNED_OFF: True}.items():
                    stack.enter_context(patched(layer, name, value))
        if names and adapter.keeps_own_graph:
            _require_no_override(adapter)
        yield names


def _require_no_override(adapter: Adapter) -> None:
    """Without its dropout the model is called again, outside the `gradient_override_map` that it was built in."""
    for op in graph_walk.ancestors(adapter.model.outputs or ()):
        attributes = op.node_def.attr
        if "_gradient_op_type" in attributes and not attributes["_gradient_op_type"].s.startswith(b"CustomGradient"):
            raise ModelError(
                f"The model has both random layers and a gradient override, at {op.name!r}. In a graph that is built "
                'already, the one cannot be turned off without losing the other. Name its function: "file.py:function".'
            )


def _quiet_attributes(layer: Layer) -> dict[str, Any]:
    if layer_facts.is_stochastic(layer):
        call = layer.call
        return {"call": disguised(call, lambda inputs, *args, **kwargs: call(inputs, training=False))}
    # A subclass may do more than its base, so only its rates are taken away.
    base = next(cls.__name__ for cls in type(layer).__mro__ if is_stock(cls))
    names = (
        ("rate", "stddev") if layer_facts.is_stochastic_class(base) else ("dropout", "recurrent_dropout", "_dropout")
    )
    rates = {name: vars(layer).get(name) for name in names if base not in ("Layer", "Model")}
    return {name: 0.0 for name, rate in rates.items() if isinstance(rate, float) and rate > 0}
