"""The cross-entropies of Keras 2.2.4, which clip their probabilities."""

from __future__ import annotations

from typing import Any

from .._tensorflow.core import tf
from .._values.framework_types import Tensor


def _clipped(probabilities: Tensor, epsilon: float) -> Any:
    return tf.clip_by_value(probabilities, epsilon, 1 - epsilon)


def categorical_crossentropy(target: Tensor, output: Tensor, from_logits: bool, axis: int, epsilon: float) -> Tensor:
    if from_logits:
        return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(tf.cast(target, output.dtype)), output)
    return -tf.reduce_sum(target * tf.math.log(_clipped(output / tf.reduce_sum(output, axis, True), epsilon)), axis)


def sparse_categorical_crossentropy(
    target: Tensor, output: Tensor, from_logits: bool, axis: int, epsilon: float
) -> Tensor:
    logits = tf.convert_to_tensor(output if from_logits else tf.math.log(_clipped(output, epsilon)))
    rank = logits.shape.rank
    if axis not in (-1, rank - 1):
        logits = tf.transpose(logits, [*(each for each in range(rank) if each != axis), axis])
    labels = tf.reshape(tf.cast(target, "int64"), tf.shape(logits)[:-1])
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)


def binary_crossentropy(target: Tensor, output: Tensor, from_logits: bool, epsilon: float) -> Tensor:
    if not from_logits:
        output = _clipped(output, epsilon)
        output = tf.math.log(output / (1 - output))
    return tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(target, output.dtype), output)
