"""Convolutions and pooling. Each computes with the channels last, as every device can."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from ..._tensorflow.core import tf
from ..._values.framework_types import Shape, Sizes, Tensor, Tensors
from .. import settings
from ..lifting import lifted


def _channels_last(x: Tensor, data_format: str | None, compute: Callable[[Any], Any]) -> Any:
    x = tf.convert_to_tensor(x)
    if settings.normalize_data_format(data_format) == "channels_last":
        return compute(x)
    last = x.shape.rank - 1
    return tf.transpose(compute(tf.transpose(x, [0, *range(2, last + 1), 1])), [0, last, *range(1, last)])


def _convolve(x: Tensor, kernel: Tensor, strides: Any, padding: str, data_format: str | None, dilations: Any) -> Any:
    return _channels_last(
        x, data_format, lambda x: tf.nn.convolution(x, kernel, strides, padding.upper(), None, dilations)
    )


@lifted
def conv1d(
    x: Tensor,
    kernel: Tensor,
    strides: int = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: int = 1,
) -> Tensor:
    if padding == "causal":
        before = dilation_rate * (kernel.shape[0] - 1)
        x, padding = _channels_last(x, data_format, lambda x: tf.pad(x, [[0, 0], [before, 0], [0, 0]])), "valid"
    return _convolve(x, kernel, strides, padding, data_format, dilation_rate)


@lifted
def conv2d(
    x: Tensor, kernel: Tensor, strides: Any = 1, padding: str = "valid", data_format: Any = None, dilation_rate: Any = 1
) -> Tensor:
    return _convolve(x, kernel, strides, padding, data_format, dilation_rate)


conv3d = conv2d


@lifted
def conv2d_transpose(
    x: Tensor,
    kernel: Tensor,
    output_shape: Shape,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    sizes = tf.unstack(output_shape) if tf.is_tensor(output_shape) else list(output_shape)
    if settings.normalize_data_format(data_format) == "channels_first":
        sizes.append(sizes.pop(1))
    rate = dilation_rate if isinstance(dilation_rate, int) else dilation_rate[0]

    def compute(x: Tensor) -> Tensor:
        shape = tf.stack([tf.shape(x)[0] if sizes[0] is None else sizes[0], *sizes[1:]])
        if rate > 1:
            return tf.nn.atrous_conv2d_transpose(x, kernel, shape, rate, padding.upper())
        return tf.nn.conv_transpose(x, kernel, shape, strides, padding.upper())

    return _channels_last(x, data_format, compute)


conv3d_transpose = conv2d_transpose


@lifted
def depthwise_conv2d(
    x: Tensor,
    depthwise_kernel: Tensor,
    strides: Sequence[int] = (1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Sequence[int] = (1, 1),
) -> Tensor:
    options = {"strides": [1, *strides, 1], "padding": padding.upper(), "dilations": dilation_rate}
    return _channels_last(x, data_format, lambda x: tf.nn.depthwise_conv2d(x, depthwise_kernel, **options))


@lifted
def separable_conv2d(
    x: Tensor,
    depthwise_kernel: Tensor,
    pointwise_kernel: Tensor,
    strides: Sequence[int] = (1, 1),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Sequence[int] = (1, 1),
) -> Tensor:
    spread = depthwise_conv2d(x, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv2d(spread, pointwise_kernel, data_format=data_format)


@lifted
def separable_conv1d(
    x: Tensor,
    depthwise_kernel: Tensor,
    pointwise_kernel: Tensor,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    stride, rate = (each if isinstance(each, int) else each[0] for each in (strides, dilation_rate))
    options = (depthwise_kernel[None], pointwise_kernel[None], (stride, stride), padding, "channels_last", (1, rate))
    return _channels_last(x, data_format, lambda x: separable_conv2d(x[:, None], *options)[:, 0])


@lifted
def pool2d(
    x: Tensor, pool_size: Any, strides: Any = 1, padding: str = "valid", data_format: Any = None, pool_mode: str = "max"
) -> Tensor:
    pool = {"max": tf.nn.max_pool, "avg": tf.nn.avg_pool}[pool_mode]
    return _channels_last(x, data_format, lambda x: pool(x, pool_size, strides, padding.upper()))


pool3d = pool2d


@lifted
def local_conv1d(
    inputs: Tensors, kernel: Tensor, kernel_size: Sizes, strides: Sizes, data_format: str | None = None
) -> Tensor:
    windows = tf.signal.frame(inputs, kernel_size[0], strides[0], axis=1)[:, : kernel.shape[0]]
    return tf.einsum("bpi,pio->bpo", tf.reshape(windows, [-1, *kernel.shape[:2]]), kernel)


@lifted
def local_conv2d(
    inputs: Tensors,
    kernel: Tensor,
    kernel_size: Sizes,
    strides: Sizes,
    output_shape: Shape,
    data_format: str | None = None,
) -> Tensor:
    is_first = settings.normalize_data_format(data_format) == "channels_first"

    def compute(x: Tensor) -> Tensor:
        rows = tf.signal.frame(x, kernel_size[0], strides[0], axis=1)[:, : output_shape[0]]
        windows = tf.signal.frame(rows, kernel_size[1], strides[1], axis=3)[:, :, :, : output_shape[1]]
        # The kernel lists a window's entries in the order of the input's own axes.
        windows = tf.transpose(windows, [0, 1, 3, 5, 2, 4] if is_first else [0, 1, 3, 2, 4, 5])
        outputs = tf.einsum("bpi,pio->bpo", tf.reshape(windows, [-1, *kernel.shape[:2]]), kernel)
        return tf.reshape(outputs, [-1, *output_shape, kernel.shape[2]])

    return _channels_last(inputs, data_format, compute)
