"""The `batch_dot` of TF 1."""

from __future__ import annotations

from .._tensorflow.core import tf
from .._values.framework_types import Axes, Tensor


def batch_dot(x: Tensor, y: Tensor, axes: Axes = None) -> Tensor:
    """Every axis but the last two counts as a batch axis. Today only the first does."""
    x_rank, y_rank = x.shape.rank, y.shape.rank
    x_axis, y_axis = (x_rank - 1, y_rank - 2) if axes is None else (axes, axes) if isinstance(axes, int) else axes
    rank = max(x_rank, y_rank)
    x, y = (each[(..., *[None] * (rank - each.shape.rank))] for each in (x, y))
    if rank == 2:
        product = tf.reduce_sum(x * y, x_axis) if x_axis == y_axis else tf.reduce_sum(tf.transpose(x) * y, y_axis)
    else:
        product = tf.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    if x_rank != y_rank:
        first = x_rank + y_rank - 3 if x_rank > y_rank else x_rank - 1
        product = tf.squeeze(product, list(range(first, first + abs(x_rank - y_rank))))
    return product[:, None] if product.shape.rank == 1 else product
