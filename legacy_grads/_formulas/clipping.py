"""How the old optimizers clipped gradients."""

from __future__ import annotations

from typing import Any, Sequence

from .._keras.ops import ops
from .._values.framework_types import Gradient, Tensor


def clipped_alone(gradient: Gradient, clipnorm: float | None, clipvalue: float | None) -> Any:
    """First by its own norm, and then entry by entry."""
    if clipnorm is not None:
        gradient = ops.clip_by_norm(gradient, clipnorm)
    if clipvalue is not None:
        gradient = ops.clip_by_value(gradient, -clipvalue, clipvalue)
    return gradient


def clipped_together(gradients: Sequence[Gradient], clipnorm: float) -> list[Any]:
    """As standalone Keras does. Unlike ops.clip_by_global_norm, it adds up a table's repeated rows for the norm."""
    norm = ops.sqrt(sum(ops.reduce_sum(ops.square(gradient)) for gradient in gradients))
    return [scaled_down(gradient, clipnorm, norm) for gradient in gradients]


def scaled_down(gradient: Gradient, clipnorm: float, norm: Tensor) -> Any:
    return ops.scalar_mul(clipnorm / ops.maximum(norm, clipnorm), gradient)


def clipped(
    gradients: Sequence[Gradient],
    global_clipnorm: float | None,
    summed_norm: bool,
    clipnorm: float | None,
    clipvalue: float | None,
) -> list[Any]:
    """By a norm and then by value, as up to TF 2.2. A table's gradient stays a list of rows, each clipped alone."""
    if global_clipnorm and summed_norm:
        gradients = clipped_together(gradients, global_clipnorm)
    elif global_clipnorm:
        gradients = ops.clip_by_global_norm(gradients, global_clipnorm)[0]
    return [clipped_alone(gradient, clipnorm or None, clipvalue or None) for gradient in gradients]
