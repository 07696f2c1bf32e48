"""How the Keras of TF 1 reduced a loss or a metric to one number."""

from __future__ import annotations

from typing import Any

from .._keras.ops import ops, rank_of
from .._values.framework_types import Tensor


def weighted_mean(values: Tensor, weights: Tensor, mask: Tensor) -> Tensor:
    """Masked steps and weights of zero do not count in the mean. `weights` and `mask` may be None."""
    if mask is not None:
        values = _weighted(values, mask)
    if weights is not None:
        further_axes = list(range(rank_of(weights), rank_of(values) or 0))
        values = _weighted(ops.reduce_mean(values, further_axes), weights)
    return ops.reduce_mean(values)


def _weighted(values: Tensor, weights: Tensor) -> Any:
    weights = ops.cast(weights, values.dtype)
    return values * weights / ops.reduce_mean(ops.cast(ops.not_equal(weights, 0), values.dtype))


def mean_over_all(values: Tensor, weights: Tensor, mask: Tensor) -> Tensor:
    """As tf.keras 1.15 reduced it: masked steps and weights of zero count as zeros."""
    return ops.reduce_mean(values * factors_of(values, weights, mask))


def factors_of(values: Tensor, weights: Tensor, mask: Tensor) -> Tensor:
    """The weights times the mask, in a shape that broadcasts along the first axes of the values."""
    product = ops.ones((), values.dtype)
    for factor in (each for each in (weights, mask) if each is not None):
        missing = (rank_of(values) or 0) - rank_of(factor)
        product = product * ops.cast(factor, values.dtype)[(..., *[None] * missing)]
    return product
