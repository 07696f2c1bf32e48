"""Reads and writes a model's weights in either mode, without adding to its graph."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from numpy import ndarray

from .._tensorflow.core import copies_of, graph_of, without_autocast
from .._values import nest
from .._values.framework_types import Operation, Session, Variable
from .adapter import Adapter
from .layer_tree import is_variable, tf_variable, weights_of


def by_key(adapter: Adapter) -> dict[str, Any]:
    """Every weight but the counters of metrics, which only some versions list."""
    keys = adapter.tree.weight_keys()
    metrics = [metric for metric in getattr(adapter.model, "metrics", None) or () if hasattr(metric, "variables")]
    counters = {id(variable) for metric in metrics for variable in metric.variables}
    return {keys[id(each)]: tf_variable(each) for each in weights_of(adapter.model) if id(each) not in counters}


def recurrent_states(adapter: Adapter) -> dict[str, Any]:
    """What stateful layers carry from batch to batch, unless this Keras lists it among the weights."""
    listed = {id(each) for each in weights_of(adapter.model)}
    return {
        f"{entry.path}/state_{at}": tf_variable(state)
        for entry in adapter.tree.entries
        if getattr(entry.layer, "stateful", False) and hasattr(entry.layer, "cell")
        for at, state in enumerate(nest.flatten(entry.layer.states))
        if is_variable(state) and id(state) not in listed
    }


def session_of(adapter: Adapter) -> Any:
    """The session that holds the model's weights. None in eager mode."""
    return None if adapter.graph is None else adapter.session()


def is_eager(variable: Variable) -> bool:
    return graph_of(variable) is None


def read(session: Session, variables: Sequence[Variable]) -> list[ndarray]:
    plain = list(map(without_autocast, variables))
    values = [variable.numpy() for variable in plain] if session is None else session.run(plain)
    return [np.asarray(value) for value in values]


def initializer_of(variable: Variable) -> Operation:
    """After `init_from_checkpoint`, a reference variable's `initializer` is the op's output."""
    return getattr(variable.initializer, "op", variable.initializer)


def write(session: Session, variables: Sequence[Variable], values: Sequence[ndarray]) -> None:
    plain = list(map(without_autocast, variables))
    if session is None:
        for variable, value in zip(plain, values):
            variable.assign(np.asarray(value, variable.dtype.as_numpy_dtype))
        return
    values = [value for variable, value in zip(plain, values) for _ in copies_of(variable)]
    assignments = [initializer_of(copy) for variable in plain for copy in copies_of(variable)]
    fed = [op.inputs[1] for op in assignments]
    # Two variables may start from one tensor, which cannot be fed two values at once.
    groups = (
        [slice(None)] if len({each.name for each in fed}) == len(fed) else [slice(i, i + 1) for i in range(len(fed))]
    )
    for group in groups:
        session.run(assignments[group], {each.name: value for each, value in zip(fed[group], values[group])})


def refresh_derived_state(adapter: Adapter) -> None:
    """A Normalization layer computes with a copy of its weights."""
    for layer in adapter.tree.layers:
        if type(layer).__name__ == "Normalization" and layer.built and adapter.graph is None:
            layer.finalize_state()
