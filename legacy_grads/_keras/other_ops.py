"""TensorFlow's ops in terms of `keras.ops`, under its names and with its slopes at a kink."""

from __future__ import annotations

import builtins
from typing import Any, Sequence

import keras
from keras import ops as _ops

from .._values.framework_types import Axes, DType, Shape, Tensor

_RENAMED = {
    **{f"reduce_{name}": name for name in ("all", "any", "max", "min", "prod", "sum")},
    "reduce_logsumexp": "logsumexp",
    "reduce_variance": "var",
    "constant": "convert_to_tensor",
    "is_nan": "isnan",
    "pow": "power",
    "reverse": "flip",
    "fill": "full",
}


def __getattr__(name: str) -> Any:
    """Most have a twin that takes the same arguments."""
    return getattr(_ops, _RENAMED.get(name, name))


def cast(x: Tensor, dtype: DType) -> Tensor:
    return _ops.cast(_ops.convert_to_tensor(x), keras.backend.standardize_dtype(dtype))


def convert_to_tensor(x: Tensor, dtype: DType = None, dtype_hint: DType = None) -> Tensor:
    """A mask stays behind."""
    return _ops.convert_to_tensor(x, dtype)


def identity(x: Tensor) -> Tensor:
    """A new tensor, which has no mask."""
    return _ops.copy(_ops.convert_to_tensor(x))


def ensure_shape(x: Tensor, shape: Shape) -> Tensor:
    return x


def reshape(x: Tensor, shape: Shape) -> Tensor:
    return _ops.reshape(x, tuple(shape))


def concat(parts: Sequence[Any], axis: int) -> Any:
    """Here a shape is a tuple."""
    are_shapes = all(isinstance(part, (list, tuple)) for part in parts)
    return tuple(size for part in parts for size in part) if are_shapes else _ops.concatenate(parts, axis)


def gather(x: Any, indices: Sequence[int]) -> Tensor:
    return _ops.take(_ops.convert_to_tensor(x), _ops.convert_to_tensor(indices), 0)


def reduce_mean(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    return x if axis in ([], ()) else _ops.mean(x, axis, keepdims)


def abs(x: Tensor) -> Tensor:
    """JAX gives it a slope of 1 at 0."""
    return x * _ops.stop_gradient(_ops.sign(x))


def maximum(x: Tensor, y: Tensor) -> Tensor:
    """At a tie the first gets the whole gradient. The other frameworks halve it."""
    return _ops.where(_ops.logical_or(_ops.greater_equal(x, y), _ops.isnan(x)), x, y)


def minimum(x: Tensor, y: Tensor) -> Tensor:
    return _ops.where(_ops.logical_or(_ops.less_equal(x, y), _ops.isnan(x)), x, y)


def clip_by_value(x: Tensor, least: Tensor, most: Tensor) -> Tensor:
    return maximum(minimum(x, cast(most, x.dtype)), cast(least, x.dtype))


def clip_by_norm(x: Tensor, limit: float) -> Tensor:
    return x * limit / maximum(_ops.sqrt(_ops.sum(_ops.square(x))), limit)


def clip_by_global_norm(tensors: Sequence[Tensor], limit: float) -> tuple[list[Tensor], Tensor]:
    norm = _ops.sqrt(builtins.sum(_ops.sum(_ops.square(each)) for each in tensors))
    return [each * (limit / maximum(norm, limit)) for each in tensors], norm


def scalar_mul(scalar: Tensor, x: Tensor) -> Tensor:
    return scalar * x


def l2_normalize(x: Tensor, axis: Axes = None) -> Tensor:
    return x * _ops.rsqrt(maximum(_ops.sum(_ops.square(x), axis, keepdims=True), 1e-12))


def in_top_k(targets: Tensor, predictions: Tensor, k: int) -> Tensor:
    own = _ops.take_along_axis(predictions, _ops.expand_dims(targets, -1), -1)
    return _ops.sum(cast(predictions > own, "int32"), -1) < k


def moments(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    mean = _ops.mean(x, axes, keepdims=True)
    return _ops.mean(x, axes), _ops.mean(_ops.square(x - _ops.stop_gradient(mean)), axes)


def batch_normalization(
    x: Tensor, mean: Tensor, variance: Tensor, offset: Tensor, scale: Tensor, variance_epsilon: float
) -> Tensor:
    factor = _ops.rsqrt(variance + variance_epsilon) * (1 if scale is None else scale)
    return x * factor + ((0 if offset is None else offset) - mean * factor)


def sigmoid_cross_entropy_with_logits(labels: Tensor, logits: Tensor) -> Tensor:
    is_positive = logits >= 0
    softened = _ops.log1p(_ops.exp(_ops.where(is_positive, -logits, logits)))
    return _ops.where(is_positive, logits, _ops.zeros_like(logits)) - logits * labels + softened


def softmax_cross_entropy_with_logits(labels: Tensor, logits: Tensor) -> Tensor:
    """As TensorFlow's kernel, its gradient takes the labels to sum to 1."""
    plain = -_ops.sum(labels * _ops.log_softmax(logits, -1), -1)
    total = _ops.logsumexp(logits, -1)
    return plain + (1 - _ops.sum(labels, -1)) * (total - _ops.stop_gradient(total))


def sparse_softmax_cross_entropy_with_logits(labels: Tensor, logits: Tensor) -> Tensor:
    return -_ops.take_along_axis(_ops.log_softmax(logits, -1), _ops.expand_dims(labels, -1), -1)[..., 0]
