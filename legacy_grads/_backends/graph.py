"""Differentiates symbolically, with `K.gradients` or `tf.gradients`."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Sequence

from .._compat import graph_walk
from .._compat.graph_copy import GraphCopy
from .._compat.tensorflow import is_symbolic
from .._values import nest
from .interface import Layout, Objective, Outcome, Watch, collect, scaled


def differentiate(
    define: Callable[[Watch], Objective],
    gradients_of: Callable[[Any, list[Any]], Sequence[Any]],
    shared_from: Sequence[Any] | None = None,
) -> tuple[Outcome, Layout]:
    """`shared_from` are the fed tensors of a graph that the user runs too; None if the ops are ours alone."""
    objective = define(lambda source: None)
    if shared_from is not None:
        objective = _isolated(objective, shared_from)
    return collect(objective, scaled(objective, objective.terms), scaled(objective, objective.detour), gradients_of)


def _isolated(objective: Objective, fed: Sequence[Any]) -> Objective:
    """A copy, if running the original would draw on training's random streams or rewrite its loops."""
    names = ("terms", "detour", "sources", "probes")
    tensors = list(filter(is_symbolic, nest.flatten([getattr(objective, name) for name in names])))
    ops = graph_walk.ancestors(tensors, fed)
    if not any(graph_walk.calls_function(op) or graph_walk.is_random(op.type) for op in ops):
        return objective
    copy = GraphCopy(tensors, fed)
    parts = {name: nest.map_leaves(copy.__getitem__, getattr(objective, name)) for name in names}
    return dataclasses.replace(objective, **parts)
