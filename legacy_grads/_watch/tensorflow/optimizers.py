"""Sees optimizers being applied, in eager mode and in graphs."""

from __future__ import annotations

import inspect
from typing import Any

from ..._compare.records.steps import OptimizerFacts
from ..._keras import weights
from ..._keras.layer_tree import is_variable, tf_variable
from ..._tensorflow.core import graph_store, tf
from ..._values.framework_types import Function, Graph, Optimizer, Session
from ..keras.loss_scales import unscales_as_it_applies
from ..keras.optimizers import Optimizers, handed_gradients, settings_of, updated_by
from ..steps import Steps
from . import in_graph
from .derivations import Derivations
from .variables import Variables

_OPS_OF_OPTIMIZERS = "ops of optimizers"


def optimizers_behind(graph: Graph, ops: set[Any]) -> list[Any]:
    updates = [op._id for op in ops if any(word in op.type for word in ("Assign", "Apply", "Scatter"))]
    spans = graph_store(graph).get(_OPS_OF_OPTIMIZERS, ())
    return [optimizer for optimizer, first, last in spans if any(first < each <= last for each in updates)]


class TensorFlowOptimizers(Optimizers):
    def __init__(self, steps: Steps, variables: Variables, derivations: Derivations) -> None:
        super().__init__(steps, derivations.loss_scales)
        self._variables = variables
        self._derivations = derivations

    def _apply(self, original: Function, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        if self._inner or self._steps.is_off:
            return original(optimizer, *args, **kwargs)
        graph = tf.compat.v1.get_default_graph() if in_graph.is_session_code() else None
        first = graph and graph.version
        if graph is None and original.__name__ != "get_updates":
            given = inspect.signature(original).bind(optimizer, *args, **kwargs)
            variables = updated_by(optimizer, given.arguments)
            args, kwargs = given.args[1:], given.kwargs
            scaled = self._scale_and_norm(optimizer, given.arguments)
            in_graph.called(lambda *numbers: self._update(optimizer, variables, *numbers), scaled)
        with self._inner.entered():
            result = original(optimizer, *args, **kwargs)
        if graph is not None:
            graph_store(graph).setdefault(_OPS_OF_OPTIMIZERS, []).append((optimizer, first, graph.version))
        return result

    def _update(self, optimizer: Optimizer, variables: list[Any], *scaled: float) -> None:
        settings = {} if self._steps.paused else self._settings(optimizer, None)
        self._applying(optimizer, map(self._derivations.key_of, variables), settings, *scaled)

    def _scale_and_norm(self, optimizer: Optimizer, arguments: Any) -> list[Any]:
        """Of an optimizer with a loss scale: that, and the norm of the gradients as it will use them."""
        with self._variables.own_work.entered():
            scale = self._loss_scales.of_optimizer(optimizer)
            if scale is None:
                return []
            wide = [tf.cast(tf.convert_to_tensor(each), tf.float64) for each in handed_gradients(arguments)]
            norm = tf.cast(tf.linalg.global_norm(wide), tf.float32)
            return [scale, norm / scale if unscales_as_it_applies(optimizer) else norm]

    def stepping(self, optimizer: Optimizer, session: Session) -> OptimizerFacts:
        return self._counted(optimizer, self._settings(optimizer, session))

    def _settings(self, optimizer: Optimizer, session: Session) -> dict[str, Any]:
        with self._variables.working(session):
            settings = settings_of(optimizer)
            variables = {name: tf_variable(value) for name, value in settings.items() if is_variable(value)}
            return {**settings, **dict(zip(variables, weights.read(session, list(variables.values()))))}
