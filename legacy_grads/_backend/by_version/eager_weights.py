"""Before TF 2.4, eager mode reads a weight at once, even beside a symbolic tensor, and its gradient is then lost."""

from __future__ import annotations

import functools
from typing import Any, Callable

from ..._engine.results import warn
from ..._keras.layer_tree import is_variable
from ..._tensorflow import graph_walk
from ..._tensorflow.core import is_symbolic, tf
from ..._values.framework_types import Graph, Tensor, Tensors
from . import handover, patches

_IS_CONSTANT = "_legacy_grads_constant"


@functools.lru_cache(maxsize=None)
def keep_operators_symbolic() -> None:
    """`x * weight` then reads the weight in Keras's graph, and `x * 2.0` leaves no eager tensor there."""
    for cls in (tf.Tensor, tf.Variable):
        patches.wrap_operators(cls, _in_keras_graph)


def _in_keras_graph(name: str, stock: Callable[..., Any], *operands: Any) -> Any:
    symbols = list(filter(is_symbolic, operands))
    graph = handover.keras_graph() if symbols else None
    if graph is None or any(symbol.graph is not graph for symbol in symbols):
        return stock(*operands)
    with graph.as_default():
        return stock(*operands)


def as_constant(tensor: Tensor) -> Any:
    setattr(tensor, _IS_CONSTANT, True)
    return tensor


def warn_of_computed_values(graph: Graph, loss: Tensor, sources: Tensors) -> None:
    if not any(map(is_variable, tf.nest.flatten(sources))):
        return
    used = graph_walk.ancestors(filter(is_symbolic, tf.nest.flatten(loss)))
    captured = [value for value, inside in graph.captures if inside.op in used]
    if any(value.dtype.is_floating and not hasattr(value, _IS_CONSTANT) for value in captured):
        warn(
            "The loss holds a tensor that eager execution has already computed, and no gradient passes through "
            "it. If it comes from weights, as K.square(weight) does before TF 2.4, the gradient is incomplete: "
            "call tf.compat.v1.disable_eager_execution() first. If it is a constant, make it with K.constant."
        )
