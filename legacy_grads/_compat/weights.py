"""Reads and writes a model's weights in either mode, without adding to its graph."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from numpy import ndarray

from .adapter import Adapter
from .layer_tree import tf_variable, weights_of
from .private import without_autocast


def by_key(adapter: Adapter) -> dict[str, Any]:
    """Every weight but the counters of metrics, which only some versions list."""
    keys = adapter.tree.weight_keys()
    metrics = [metric for metric in getattr(adapter.model, "metrics", None) or () if hasattr(metric, "variables")]
    counters = {id(variable) for metric in metrics for variable in metric.variables}
    return {keys[id(each)]: tf_variable(each) for each in weights_of(adapter.model) if id(each) not in counters}


def read(adapter: Adapter, variables: Sequence[Any]) -> list[ndarray]:
    plain = list(map(without_autocast, variables))
    values = [variable.numpy() for variable in plain] if adapter.graph is None else adapter.session().run(plain)
    return [np.array(value) for value in values]


def write(adapter: Adapter, variables: Sequence[Any], values: Sequence[ndarray]) -> None:
    plain = list(map(without_autocast, variables))
    if adapter.graph is None:
        for variable, value in zip(plain, values):
            variable.assign(np.asarray(value, variable.dtype.as_numpy_dtype))
        return
    assignments = [variable.initializer for variable in plain]
    adapter.session().run(assignments, {op.inputs[1].name: value for op, value in zip(assignments, values)})


def refresh_derived_state(adapter: Adapter) -> None:
    """A Normalization layer computes with a copy of its weights."""
    for layer in adapter.tree.layers:
        if type(layer).__name__ == "Normalization" and layer.built and adapter.graph is None:
            layer.finalize_state()
