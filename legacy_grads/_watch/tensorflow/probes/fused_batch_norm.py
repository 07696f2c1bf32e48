"""The fused batch normalisation and its gradient in plain ops, since their kernels take no float64."""

from __future__ import annotations

from typing import Any, Callable

from ...._tensorflow.core import tf
from ...._values.framework_types import Proto, Tensor


class _Channels:
    def __init__(self, node: Proto) -> None:
        letters = node.attr["data_format"].s.decode()
        self._others = [axis for axis, letter in enumerate(letters) if letter != "C"]
        self._shape = [-1 if letter == "C" else 1 for letter in letters]

    def sum(self, values: Tensor) -> Tensor:
        return tf.reduce_sum(values, self._others)

    def mean(self, values: Tensor) -> Tensor:
        return tf.reduce_mean(values, self._others)

    def spread(self, vector: Tensor) -> Tensor:
        return tf.reshape(vector, self._shape)


def _forward(node: Proto, x: Tensor, scale: Tensor, offset: Tensor, mean: Tensor, variance: Tensor) -> list[Tensor]:
    """After the output come the statistics for the moving averages, and then those for the gradient."""
    channels, unbiased = _Channels(node), variance
    if node.attr["is_training"].b:
        mean = channels.mean(x)
        variance = channels.mean(tf.square(x - channels.spread(mean)))
        count = tf.cast(tf.size(x) // tf.size(mean), x.dtype)
        unbiased = variance * count / tf.maximum(count - 1, 1)
    factor = scale * tf.math.rsqrt(variance + node.attr["epsilon"].f)
    y = (x - channels.spread(mean)) * channels.spread(factor) + channels.spread(offset)
    return [y, mean, unbiased, mean, variance, mean]


def _backward(
    node: Proto, upstream: Tensor, x: Tensor, scale: Tensor, mean: Tensor, variance: Tensor, *unused: Any
) -> list[Tensor]:
    """The gradients with respect to x, the scale and the offset, and two outputs that nothing reads."""
    channels = _Channels(node)
    inverse = tf.math.rsqrt(variance + node.attr["epsilon"].f)
    normalised = (x - channels.spread(mean)) * channels.spread(inverse)
    passed = upstream
    if node.attr["is_training"].b:
        passed -= channels.spread(channels.mean(upstream))
        passed -= normalised * channels.spread(channels.mean(upstream * normalised))
    by_x = passed * channels.spread(scale * inverse)
    return [by_x, channels.sum(upstream * normalised), channels.sum(upstream), mean, variance]


FORMULAS: dict[str, Callable[..., list[Tensor]]] = {
    **{f"FusedBatchNorm{version}": _forward for version in ("", "V2", "V3")},
    **{f"FusedBatchNormGrad{version}": _backward for version in ("", "V2", "V3")},
}
