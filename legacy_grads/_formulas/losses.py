"""Losses whose formula a later Keras changed."""

from __future__ import annotations

from .._keras.ops import ops
from .._values.framework_types import Tensor


def hinge_of(agreements: Tensor, squared: bool = False) -> Tensor:
    """The hinge loss of each row, from the products of labels and outputs."""
    margins = ops.maximum(1.0 - agreements, 0.0)
    return ops.reduce_mean(ops.square(margins) if squared else margins, axis=-1)


def keras224_hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """Later versions turn the labels 0 and 1 into -1 and 1."""
    return hinge_of(ops.cast(y_true, y_pred.dtype) * y_pred)


def keras224_squared_hinge(y_true: Tensor, y_pred: Tensor) -> Tensor:
    return hinge_of(ops.cast(y_true, y_pred.dtype) * y_pred, squared=True)


def positive_cosine(y_true: Tensor, y_pred: Tensor, axis: int = -1) -> Tensor:
    """The cosine loss of tf.keras 1.15. Every other Keras negates it."""
    first, second = (ops.l2_normalize(ops.cast(y, y_pred.dtype), axis=axis) for y in (y_true, y_pred))
    return ops.reduce_sum(first * second, axis=axis)


def negative_cosine(y_true: Tensor, y_pred: Tensor, axis: int = -1) -> Tensor:
    return -positive_cosine(y_true, y_pred, axis)


def elementwise_huber(y_true: Tensor, y_pred: Tensor, delta: float = 1.0) -> Tensor:
    """Later versions average over the last axis, which changes a sum."""
    error = ops.abs(y_pred - ops.cast(y_true, y_pred.dtype))
    return ops.where(error <= delta, 0.5 * ops.square(error), delta * (error - 0.5 * delta))
