"""Differentiates with `tf.GradientTape`."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from .._compat import graph_walk
from .._compat.tensorflow import is_symbolic, tf
from ..errors import StackError
from .interface import Layout, Objective, Outcome, Watch, collect, scaled


def differentiate(define: Callable[[Watch], Objective]) -> tuple[Outcome, Layout]:
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        objective = define(lambda source: _watch(tape, source))
        values, detour_values = scaled(objective, objective.terms), scaled(objective, objective.detour)
    _require_recordable(values)
    return collect(objective, values, detour_values, tape.gradient)


def _watch(tape: Any, source: Any) -> None:
    if isinstance(source, tf.Variable) and not hasattr(source, "handle"):
        raise StackError(
            f"A tape cannot watch {source.name!r}, a TF 1 reference variable. "
            'Use backend="graph", or call tf.enable_resource_variables() before building the model.'
        )
    if source.dtype.is_floating:
        tape.watch(source)


def _require_recordable(values: Sequence[Any]) -> None:
    if is_symbolic(values[0]) and any(op.type in ("Switch", "Enter") for op in graph_walk.ancestors(values)):
        raise StackError('A tape cannot follow the TF 1 loops and branches in this graph. Use backend="graph".')
