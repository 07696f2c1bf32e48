"""Small helpers of `keras.utils` that custom layers and libraries import."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import stock

_serialization = stock.source("saving.legacy.serialization")
serialize_keras_object = _serialization.serialize_keras_object
deserialize_keras_object = _serialization.deserialize_keras_object


def to_list(x: Any, allow_tuple: bool = False) -> list[Any]:
    return x if isinstance(x, list) else list(x) if allow_tuple and isinstance(x, tuple) else [x]


def unpack_singleton(x: Any) -> Any:
    return x[0] if len(x) == 1 else x


def object_list_uid(object_list: Any) -> str:
    return ", ".join(str(id(each)) for each in to_list(object_list))


def transpose_shape(shape: Any, target_format: str, spatial_axes: Any) -> Any:
    if target_format == "channels_last":
        return shape
    return type(shape)([*shape[: spatial_axes[0]], shape[-1], *(shape[axis] for axis in spatial_axes)])


def convert_kernel(kernel: Any) -> Any:
    """Between Theano's convolution and TensorFlow's correlation."""
    return np.flip(kernel, tuple(range(np.ndim(kernel) - 2))).copy()


def deconv_length(
    dim_size: Any, stride_size: int, kernel_size: int, padding: str, output_padding: Any, dilation: int = 1
) -> Any:
    length = stock.source("utils.conv_utils").deconv_output_length
    return length(dim_size, kernel_size, padding, output_padding, stride_size, dilation)
