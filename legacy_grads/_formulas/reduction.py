"""How Keras 2.2.4 reduced a loss or a metric to one number."""

from __future__ import annotations

from typing import Any

from .._tensorflow.core import tf


def weighted_mean(values: Any, weights: Any, mask: Any) -> Any:
    """Masked steps and weights of zero do not count in the mean. `weights` and `mask` may be None."""
    if mask is not None:
        values = _weighted(values, mask)
    if weights is not None:
        further_axes = list(range(weights.shape.rank, values.shape.rank or 0))
        values = _weighted(tf.reduce_mean(values, further_axes), weights)
    return tf.reduce_mean(values)


def _weighted(values: Any, weights: Any) -> Any:
    weights = tf.cast(weights, values.dtype)
    return values * weights / tf.reduce_mean(tf.cast(tf.not_equal(weights, 0), values.dtype))
