"""The cross-entropies of Keras 2.2.4, which clip their probabilities."""

from __future__ import annotations

from typing import Any

from .._keras.ops import ops, rank_of
from .._values.framework_types import Tensor


def _clipped(probabilities: Tensor, epsilon: float) -> Any:
    return ops.clip_by_value(probabilities, epsilon, 1 - epsilon)


def categorical_crossentropy(target: Tensor, output: Tensor, from_logits: bool, axis: int, epsilon: float) -> Tensor:
    if from_logits:
        return ops.softmax_cross_entropy_with_logits(ops.stop_gradient(ops.cast(target, output.dtype)), output)
    return -ops.reduce_sum(target * ops.log(_clipped(output / ops.reduce_sum(output, axis, True), epsilon)), axis)


def sparse_categorical_crossentropy(
    target: Tensor, output: Tensor, from_logits: bool, axis: int, epsilon: float
) -> Tensor:
    logits = ops.convert_to_tensor(output if from_logits else ops.log(_clipped(output, epsilon)))
    rank = rank_of(logits)
    if axis not in (-1, rank - 1):
        logits = ops.transpose(logits, [*(each for each in range(rank) if each != axis), axis])
    labels = ops.reshape(ops.cast(target, "int64"), ops.shape(logits)[:-1])
    return ops.sparse_softmax_cross_entropy_with_logits(labels, logits)


def binary_crossentropy(target: Tensor, output: Tensor, from_logits: bool, epsilon: float) -> Tensor:
    if not from_logits:
        output = _clipped(output, epsilon)
        output = ops.log(output / (1 - output))
    return ops.sigmoid_cross_entropy_with_logits(ops.cast(target, output.dtype), output)
