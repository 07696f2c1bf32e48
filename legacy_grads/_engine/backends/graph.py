"""Differentiates symbolically, with `K.gradients` or `tf.gradients`."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Sequence

from ..._tensorflow import graph_walk
from ..._tensorflow.core import is_symbolic
from ..._values import nest
from .graph_copy import GraphCopy
from .interface import ChunkResult, Layout, Objective, Watch, by_key, collect, corrected, scaled


def differentiate(
    define: Callable[[Watch], Objective],
    gradients_of: Callable[[Any, list[Any]], Sequence[Any]],
    shared_from: Sequence[Any] | None = None,
) -> tuple[ChunkResult, Layout]:
    """`shared_from` are the fed tensors of a graph that the user runs too; None if the ops are ours alone."""
    objective = define(lambda source: None)
    corrections = objective.corrections()
    if shared_from is not None:
        objective, corrections = _isolated(objective, corrections, shared_from)
    gradients = [by_key(gradients_of, scaled(objective, term.value), objective.sources) for term in objective.terms]
    for index, value in enumerate(corrections):
        found = by_key(gradients_of, scaled(objective, value), objective.bypassed)
        gradients[index] = corrected(gradients[index], found, objective)
    return collect(objective, gradients)


def _isolated(objective: Objective, corrections: list[Any], fed: Sequence[Any]) -> tuple[Objective, list[Any]]:
    """A copy, if running the original would draw on training's random streams or rewrite its loops."""
    parts = {name: getattr(objective, name) for name in ("terms", "sources", "bypassed", "probes")}
    tensors = list(filter(is_symbolic, nest.flatten([parts, corrections])))
    ops = graph_walk.ancestors(tensors, fed)
    if not any(graph_walk.calls_function(op) or graph_walk.is_random(op.type) for op in ops):
        return objective, corrections
    parts, corrections = nest.map_leaves(GraphCopy(tensors, fed).__getitem__, (parts, corrections))
    return dataclasses.replace(objective, **parts), corrections
