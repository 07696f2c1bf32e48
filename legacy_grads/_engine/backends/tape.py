"""Differentiates with `tf.GradientTape`."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Callable, ContextManager

from ..._tensorflow import graph_walk
from ..._tensorflow.core import is_symbolic, tf
from ..._values.framework_types import Tape, Tensor
from ...errors import StackError
from .interface import ChunkResult, Layout, Objective, Term, Watch, by_key, collect, corrected, scaled


def differentiate(
    define: Callable[[Watch], Objective], around_each_pass: Callable[[], ContextManager[Any]] = contextlib.nullcontext
) -> tuple[ChunkResult, Layout]:
    """Each term gets a forward pass and a tape of its own.

    Under a persistent tape TensorFlow prepares derivatives of every order, which never ends for TF 2.2's GRU.
    """
    terms: list[Term] = []
    gradients: list[dict[str, Any]] = []
    while True:
        with around_each_pass():
            objective, found = _one_term(define, len(terms))
        terms.append(objective.terms[len(terms)])
        gradients.append(found)
        if len(terms) == len(objective.terms):
            return collect(dataclasses.replace(objective, terms=terms), gradients)


def _one_term(define: Callable[[Watch], Objective], index: int) -> tuple[Objective, dict[str, Any]]:
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        objective = define(lambda source: _watch(tape, source))
        value = scaled(objective, objective.terms[index].value)
    _require_recordable(value)
    found = by_key(tape.gradient, value, objective.sources)
    if not objective.bypassed:
        return objective, found
    with tf.GradientTape(watch_accessed_variables=False) as loss_tape:
        loss_tape.watch(list(objective.bypassed.values()))
        value = scaled(objective, objective.corrections()[index])
    return objective, corrected(found, by_key(loss_tape.gradient, value, objective.bypassed), objective)


def _watch(tape: Tape, source: Tensor) -> None:
    if isinstance(source, tf.Variable) and not hasattr(source, "handle"):
        raise StackError(
            f"A tape cannot watch {source.name!r}, a TF 1 reference variable. "
            'Use backend="graph", or call tf.enable_resource_variables() before building the model.'
        )
    if source.dtype.is_floating:
        tape.watch(source)


def _require_recordable(value: Tensor) -> None:
    if is_symbolic(value) and any(op.type in ("Switch", "Enter") for op in graph_walk.ancestors([value])):
        raise StackError('A tape cannot follow the TF 1 loops and branches in this graph. Use backend="graph".')
