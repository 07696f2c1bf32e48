"""Functions that only move entries about, or fill a shape."""

from __future__ import annotations

import builtins
from typing import Any, Sequence

from ..._formulas.resizing import bilinear_from_corners
from ..._tensorflow.core import tf
from ..._values.framework_types import Axes, DType, Shape, Tensor, Tensors
from .. import settings
from ..lifting import lifted


@lifted
def shape(x: Tensor) -> Any:
    return tf.shape(x)


@lifted
def reshape(x: Tensor, shape: Shape) -> Any:
    return tf.reshape(x, shape)


@lifted
def flatten(x: Tensor) -> Any:
    return tf.reshape(x, [-1])


@lifted
def batch_flatten(x: Tensor) -> Any:
    x = tf.convert_to_tensor(x)
    return tf.reshape(x, [-1, x.shape[1:].num_elements() or tf.reduce_prod(tf.shape(x)[1:])])


@lifted
def expand_dims(x: Tensor, axis: int = -1) -> Any:
    return tf.expand_dims(x, axis)


@lifted
def squeeze(x: Tensor, axis: int) -> Any:
    return tf.squeeze(x, [axis])


@lifted
def transpose(x: Tensor) -> Any:
    return tf.transpose(x)


@lifted
def permute_dimensions(x: Tensor, pattern: Sequence[int]) -> Any:
    return tf.transpose(x, pattern)


@lifted
def concatenate(tensors: Sequence[Tensor], axis: int = -1) -> Any:
    return tf.concat([to_dense(tensor) if is_sparse(tensor) else tensor for tensor in tensors], axis)


@lifted
def stack(x: Sequence[Any], axis: int = 0) -> Any:
    return tf.stack(x, axis)


@lifted
def tile(x: Tensor, n: Tensor) -> Any:
    return tf.tile(x, [n] if isinstance(n, int) else n)


@lifted
def repeat(x: Tensor, n: Tensor) -> Any:
    return tf.tile(tf.ensure_shape(x, [None, None])[:, None], [1, n, 1])


@lifted
def repeat_elements(x: Tensor, rep: int, axis: int) -> Any:
    x = tf.convert_to_tensor(x)
    size = x.shape[axis]
    return tf.gather(x, tf.range((tf.shape(x)[axis] if size is None else size) * rep) // rep, axis=axis)


@lifted
def reverse(x: Tensor, axes: Axes) -> Any:
    return tf.reverse(x, [axes] if isinstance(axes, int) else axes)


@lifted
def slice(x: Tensor, start: Tensor, size: Tensor) -> Any:
    return tf.slice(x, start, size)


@lifted
def gather(reference: Tensor, indices: Tensor) -> Any:
    return tf.gather(reference, indices)


@lifted
def one_hot(indices: Tensor, num_classes: Tensor) -> Any:
    return tf.one_hot(indices, num_classes)


@lifted
def arange(start: Tensor, stop: Tensor = None, step: Tensor = 1, dtype: DType = "int32") -> Any:
    if stop is None:
        start = tf.maximum(start, 0) if tf.is_tensor(start) else builtins.max(start, 0)
    return tf.cast(tf.range(start, stop, step), dtype)


@lifted
def zeros_like(x: Tensor, dtype: DType = None, name: str | None = None) -> Any:
    return tf.zeros_like(x, dtype)


@lifted
def ones_like(x: Tensor, dtype: DType = None, name: str | None = None) -> Any:
    return tf.ones_like(x, dtype)


def _spatial(values: Sequence[Any], others: Tensors, data_format: str | None) -> list[Any]:
    """One entry for each axis, from those of the spatial axes."""
    is_first = settings.normalize_data_format(data_format) == "channels_first"
    return [others, others, *values] if is_first else [others, *values, others]


@lifted
def temporal_padding(x: Tensor, padding: Any = (1, 1)) -> Any:
    return tf.pad(x, _spatial([padding], (0, 0), "channels_last"))


@lifted
def spatial_2d_padding(x: Tensor, padding: Any = ((1, 1), (1, 1)), data_format: str | None = None) -> Any:
    return tf.pad(x, _spatial(padding, (0, 0), data_format))


@lifted
def spatial_3d_padding(x: Tensor, padding: Any = ((1, 1), (1, 1), (1, 1)), data_format: str | None = None) -> Any:
    return tf.pad(x, _spatial(padding, (0, 0), data_format))


def _repeated(x: Tensor, factors: Sequence[int], data_format: str) -> Any:
    for axis, factor in enumerate(_spatial(factors, 1, data_format)):
        x = x if factor == 1 else repeat_elements(x, factor, axis)
    return x


@lifted
def resize_images(
    x: Tensor, height_factor: int, width_factor: int, data_format: str, interpolation: str = "nearest"
) -> Any:
    """Bilinear without half-pixel centres."""
    nearest = _repeated(x, (height_factor, width_factor), data_format)
    if interpolation == "nearest":
        return nearest
    if interpolation != "bilinear":
        raise ValueError(f'interpolation is "nearest" or "bilinear", not {interpolation!r}.')
    return tf.ensure_shape(bilinear_from_corners(x, (height_factor, width_factor), data_format), nearest.shape)


@lifted
def resize_volumes(x: Tensor, depth_factor: int, height_factor: int, width_factor: int, data_format: str) -> Any:
    return _repeated(x, (depth_factor, height_factor, width_factor), data_format)


def is_sparse(tensor: Tensor) -> bool:
    return isinstance(tensor, tf.SparseTensor)


def to_dense(tensor: Tensor) -> Any:
    return tf.sparse.to_dense(tensor) if is_sparse(tensor) else tensor
