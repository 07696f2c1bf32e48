"""The values that a model's symbolic tensors have while Keras traces it, for a loss or a layer that captured one."""

from __future__ import annotations

import collections
import contextlib
import threading
from typing import Any, Iterator

from .._tensorflow.core import graph_store, tf
from .._values.framework_types import Flag, Tensor
from .by_version.nodes import NodeAccess
from .evaluation import Evaluation, running
from .steps import origin_of


class _ModelPass:
    def __init__(self, training: Flag) -> None:
        self.noted: list[tuple[Any, Any]] = []
        self._evaluation = Evaluation(False if training is None else training)

    def evaluation(self) -> Evaluation:
        while self.noted:
            tensor, value = self.noted.pop()
            self._evaluation.values[origin_of(tensor)] = value
        return self._evaluation


class _CurrentPass(threading.local):
    # Only an outermost model counts. The tensors inside a nested one belong to its own inputs, as in TF 1.
    outermost: _ModelPass | None = None
    depth = 0


_STATE = _CurrentPass()
KERASES: list[NodeAccess] = []  # those that have made a node; the one that did so last is at the end


@contextlib.contextmanager
def model_running(nodes: NodeAccess) -> Iterator[None]:
    if _STATE.depth == 0 and running() is None:
        _STATE.outermost = _ModelPass(nodes.training())
        graph_store(tf.compat.v1.get_default_graph()).setdefault("passes", []).append(_STATE.outermost)
    _STATE.depth += 1
    try:
        yield
    finally:
        _STATE.depth -= 1
        if _STATE.depth == 0:
            _STATE.outermost = None


def value_computed(tensor: Tensor, value: Tensor) -> None:
    if _STATE.depth == 1 and _STATE.outermost is not None:
        _STATE.outermost.noted.append((tensor, value))


def _visible() -> Iterator[Evaluation]:
    """Newest first."""
    evaluation = running()
    if evaluation is not None:
        yield evaluation
    graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    while getattr(graph, "building_function", False):
        yield from (each.evaluation() for each in reversed(graph_store(graph).get("passes", [])))
        graph = getattr(graph, "outer_graph", None)


def evaluation_for(symbols: list[Any]) -> Evaluation | None:
    """Where these have values at this point of a trace; None if they depend on a placeholder that has none."""
    graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    for evaluation in (*_visible(), Evaluation(learning_phase_here())):
        if evaluation.can_compute(symbols):
            if evaluation.graph is graph or hasattr(evaluation, "asked"):
                return evaluation
            # What is computed inside a loop or a branch cannot be used outside it.
            inner = graph_store(graph).setdefault("evaluations", {}) if graph else {}
            layered = collections.ChainMap({}, evaluation.values)
            return inner.setdefault(evaluation, type(evaluation)(evaluation.phase, layered))
    return None


def in_a_layer() -> bool:
    return any(nodes.call_context() is not None for nodes in KERASES)


def learning_phase_here() -> Any:
    """Inside a layer, its `training`. Inside a loss, that of the pass that gave the outputs."""
    flags = [nodes.training() for nodes in KERASES] + [each.phase for each in _visible()]
    return next((flag for flag in flags if flag is not None), False)
