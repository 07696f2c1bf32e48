"""Copies the gradients that `fit` hands its optimizer, with no second backward pass."""

from __future__ import annotations

from ..._keras.adapter import Adapter
from ..._keras.replicas import strategy_of
from .in_functions import FunctionTap, V1EagerTap
from .in_graph import GraphTap
from .tap import Tap, refusal

__all__ = ["Tap", "tap_on"]


def tap_on(adapter: Adapter) -> Tap:
    """Call it before `fit` takes hold of its train function."""
    model = adapter.model
    if adapter.has_train_step:
        return FunctionTap.on(model)
    strategy = strategy_of(model)
    if strategy is not None and strategy.num_replicas_in_sync > 1:
        raise refusal("it runs on several replicas, in graph mode or before TF 2.2")
    return V1EagerTap.on(model) if adapter.graph is None else GraphTap(model, adapter.graph)
