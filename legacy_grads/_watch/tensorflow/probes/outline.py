"""Describes a model's layers in terms that mean the same in every Keras, so that two sides can be lined up."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import re
import types
from typing import Any, Iterable

import numpy as np

from .... import _changes as changes
from ...._compare.records.models import LayerOutline
from ...._keras import private
from ...._keras.adapter import Adapter
from ...._keras.families import class_name, is_stock
from ...._keras.layer_facts import fixed_training_arguments, is_bare_op
from ...._keras.layer_tree import LayerEntry, LayerTree, is_input, is_model
from ...._keras.ops import ops
from ...._keras.process import is_on_tensorflow
from ...._tensorflow.core import tf
from ...._values import nest
from ...._values.framework_types import Function, Layer

_POINTS = np.array([-1.0, 0.5, 2.0], np.float32)
_CURVES = {
    "sigmoid": 1 / (1 + np.exp(-_POINTS)),
    "hard_sigmoid/5": _POINTS / 5 + 0.5,
    "hard_sigmoid/6": _POINTS / 6 + 0.5,
}
# Settings that do not touch the numbers, or that each Keras writes in its own way.
_INCOMPARABLE = re.compile(
    r"name|dtype|axis|seed|implementation|unroll|function.*|module|output_shape.*|.*dropout|.*initializer|batch_.*"
    r"|(height_|width_)?factor"
)


def layers_of(adapter: Adapter) -> list[LayerOutline]:
    """A record for each path, innermost first. A recurrent layer's cells share its path, and its record."""
    by_path: dict[str, list[LayerEntry]] = {}
    for entry in adapter.tree.entries:
        if not is_input(entry.layer):
            by_path.setdefault(entry.path, []).append(entry)
    curves: dict[Any, str] = {}
    training = fixed_training_arguments(adapter.tree)
    places = _places(adapter.tree)
    layers = []
    for path, entries in by_path.items():
        reads, outputs = places.get(path, (None, []))
        layers.append(dataclasses.replace(_described(adapter, entries, curves, training), reads=reads, outputs=outputs))
    return layers


def _places(tree: LayerTree) -> dict[str, tuple[list[str | int], list[int]]]:
    """For each layer of a functional model: what it reads, and which of that model's outputs it gives."""
    places: dict[str, tuple[list[str | int], list[int]]] = {}
    for graph in filter(None, map(private.network, tree.layers)):
        origins: dict[int, list[str | int]] = {id(tensor): [at] for at, tensor in enumerate(graph.inputs)}
        for layer, node in private.nodes_in_run_order(graph):
            if is_input(layer):
                continue
            reads = [each for tensor in nest.flatten(node.input_tensors) for each in origins.get(id(tensor), ())]
            entry = tree.entry_of(layer)
            if entry is not None and not is_bare_op(layer):  # each Keras has its own kind of bare op
                places.setdefault(entry.path, (reads, []))
                reads = [entry.path]
            origins.update((id(tensor), list(dict.fromkeys(reads))) for tensor in nest.flatten(node.output_tensors))
        for at, tensor in enumerate(graph.outputs):
            for origin in origins.get(id(tensor), ()):
                if isinstance(origin, str):
                    places[origin][1].append(at)
    return places


def _described(
    adapter: Adapter, entries: list[LayerEntry], curves: dict[Any, str], training: dict[int, bool]
) -> LayerOutline:
    parts, layer = [entry.layer for entry in entries], entries[-1].layer

    def measured(attribute: str) -> list[str]:
        functions = [
            vars(part)[attribute] for part in parts if isinstance(vars(part).get(attribute), types.FunctionType)
        ]
        curves.update((each, _curve_of(each)) for each in functions if each not in curves)
        return [curves[each] for each in functions]

    return LayerOutline(
        path=entries[-1].path,
        name=layer.name,
        kind=_kind(layer),
        is_compared=entries[-1].visible and not is_bare_op(layer),
        is_users=not is_stock(layer) or class_name(layer) == "Lambda",
        trainable=bool(layer.trainable),
        supports_masking=bool(getattr(layer, "supports_masking", False)),
        reads_masks="mask" in inspect.signature(layer.call).parameters
        and class_name(layer) != "Lambda"
        and not is_model(layer),
        activations=measured("activation"),
        gates=measured("recurrent_activation"),
        reset_after=[bool(vars(part)["reset_after"]) for part in parts if "reset_after" in vars(part)],
        zeroes_masked_steps=bool(getattr(getattr(layer, "forward_layer", layer), "zero_output_for_mask", False)),
        runs_steps_apart=type(layer).__name__ == "TimeDistributed"
        and not changes.TIME_DISTRIBUTED_BATCH_NORM.applies_to(adapter.family.generation),
        called_with_training=training.get(id(layer)),
        has_penalty=any(
            name.endswith("_regularizer") and "activity" not in name and value
            for part in parts
            for name, value in vars(part).items()
        ),
        l1_l2={
            name.lstrip("_"): [float(value.l1), float(value.l2)]
            for part in parts
            for name, value in vars(part).items()
            if type(value).__name__ == "L1L2" and is_stock(value)
        },
        settings={} if is_model(layer) else _settings(layer),
    )


def _kind(layer: Layer) -> str:
    """The stock class that the layer is or extends; else the user's own."""
    own = class_name(layer)
    if is_model(layer):
        return "Model" if is_stock(layer) else own
    stock = own if is_stock(layer) else next(cls.__name__ for cls in type(layer).__mro__ if is_stock(cls))
    return own if stock == "Layer" else re.sub(r"V[12]$", "", stock)


def _curve_of(function: Function) -> str:
    """Names an activation by the values that it gives, since one name has meant several functions."""
    name = function.__name__
    if is_stock(function) and "sigmoid" not in name:
        return name
    with contextlib.suppress(Exception):  # the user's function may need more than a tensor
        values = _values_of(function)[0]
        return next((curve for curve, known in _CURVES.items() if np.allclose(values, known, atol=1e-6)), name)
    return name


def _values_of(function: Function) -> Any:
    if not is_on_tensorflow():
        return ops.convert_to_numpy(function(ops.constant(_POINTS[None])))
    with tf.Graph().as_default() as graph, tf.compat.v1.Session(graph=graph) as session:
        return session.run(function(tf.constant(_POINTS[None])))


def _settings(layer: Layer) -> dict[str, Any]:
    try:
        config = layer.get_config() if is_stock(layer) and class_name(layer) != "Lambda" else vars(layer)
    except Exception:  # it holds a part of the user's that has no config
        config = vars(layer)
    return _plain((name, value) for name, value in config.items() if name[0] != "_")


def _plain(settings: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    def is_plain(value: Any) -> bool:
        return isinstance(value, (bool, int, float, str, np.number))

    return {
        name: value if is_plain(value) else list(value)
        for name, value in settings
        if not _INCOMPARABLE.fullmatch(name)
        and (is_plain(value) or (isinstance(value, (list, tuple)) and all(map(is_plain, value))))
    }


def optimizer_of(adapter: Adapter) -> dict[str, Any]:
    """The optimizer's settings, under today's names."""
    optimizer = getattr(adapter.model, "optimizer", None)
    optimizer = getattr(optimizer, "inner_optimizer", optimizer)
    try:
        config = dict(optimizer.get_config())  # type: ignore[union-attr]
    except Exception:  # none, a plain TensorFlow one, or one whose variables no session holds
        return {}
    if "lr" in config:
        config["learning_rate"] = config.pop("lr")
    if "clipnorm" in config and changes.GLOBAL_CLIPNORM.applies_to(adapter.family.generation):
        config["global_clipnorm"] = config.pop("clipnorm")
    return {"kind": type(optimizer).__name__, **_plain(config.items())}
