"""Activations whose formula a later Keras changed."""

from __future__ import annotations

from .._keras.ops import ops
from .._values.framework_types import Tensor


def keras2_hard_sigmoid(x: Tensor) -> Tensor:
    return ops.clip_by_value(x * 0.2 + 0.5, 0.0, 1.0)


def tf1_selu(x: Tensor) -> Tensor:
    """At exactly 0 it has the slope of its left side."""
    alpha, scale = 1.6732632423543772, 1.0507009873554805
    return scale * ops.where(x > 0, x, alpha * ops.elu(x))
