"""ReLUs and poolings whose branch is decided by a value as uncertain as float32 leaves it."""

from __future__ import annotations

from typing import Any

from ...._compare.checks.tolerance import EPSILON
from ...._tensorflow.core import tf
from ...._values.framework_types import Proto, Tensor

# By the type of op. Comparisons in the user's own code are not among them: a tie there is meant.
DECIDING_INPUT = {"Relu": 0, "Relu6": 0, "LeakyReluGrad": 1, "MaxPoolGrad": 0, "MaxPoolGradV2": 0, "MaxPool3DGrad": 0}
_NOISE = 8 * EPSILON["float32"]  # a little more than a layer's own rounding


def shaken(node: Proto, *inputs: Any) -> list[Tensor]:
    """The node's op, with new noise on its deciding input in each run. An exact zero stays."""
    values = list(inputs)
    x = values[DECIDING_INPUT[node.op]]
    size = tf.maximum(tf.abs(x), tf.sqrt(tf.reduce_mean(tf.square(x)))) * tf.abs(tf.sign(x))
    values[DECIDING_INPUT[node.op]] = x + size * tf.random.uniform(tf.shape(x), -_NOISE, _NOISE, x.dtype, seed=1)
    return list(x.graph.create_op(node.op, values, [x.dtype], attrs=dict(node.attr)).outputs)
