"""Activations, cross-entropies and normalisation."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from ..._formulas import crossentropies
from ..._formulas.activations import keras2_hard_sigmoid
from ..._keras.ops import ops
from ..._tensorflow.core import tf
from ..._values.framework_types import Tensor
from .. import settings
from ..lifting import lifted


@lifted
def relu(x: Tensor, alpha: float = 0.0, max_value: float | None = None, threshold: float = 0.0) -> Tensor:
    x = tf.convert_to_tensor(x)
    if alpha and max_value is None and not threshold:
        return tf.nn.leaky_relu(x, alpha)
    if max_value == 6 and not threshold:
        above = tf.nn.relu6(x)
    else:
        above = x * tf.cast(x > threshold, x.dtype) if threshold else tf.nn.relu(x)
        above = above if max_value is None else tf.clip_by_value(above, 0, max_value)
    return above - alpha * tf.nn.relu(threshold - x) if alpha else above


@lifted
def elu(x: Tensor, alpha: float = 1.0) -> Tensor:
    return tf.nn.elu(x) if alpha == 1 else tf.where(x > 0, tf.nn.elu(x), alpha * tf.nn.elu(x))


@lifted
def softmax(x: Tensor, axis: int = -1) -> Tensor:
    return tf.nn.softmax(x, axis)


softplus: Callable[[Any], Any] = lifted(lambda x: ops.softplus(x))
softsign = lifted(lambda x: tf.nn.softsign(x))
sigmoid = lifted(lambda x: tf.sigmoid(x))
tanh = lifted(lambda x: tf.tanh(x))


@lifted
def hard_sigmoid(x: Tensor) -> Tensor:
    """The piecewise linear sigmoid with the slope 1/5. That of Keras 3 has 1/6."""
    return keras2_hard_sigmoid(x)


@lifted
def categorical_crossentropy(target: Tensor, output: Tensor, from_logits: bool = False, axis: int = -1) -> Tensor:
    return crossentropies.categorical_crossentropy(target, output, from_logits, axis, settings.epsilon())


@lifted
def sparse_categorical_crossentropy(
    target: Tensor, output: Tensor, from_logits: bool = False, axis: int = -1
) -> Tensor:
    return crossentropies.sparse_categorical_crossentropy(target, output, from_logits, axis, settings.epsilon())


@lifted
def binary_crossentropy(target: Tensor, output: Tensor, from_logits: bool = False) -> Tensor:
    return crossentropies.binary_crossentropy(target, output, from_logits, settings.epsilon())


@lifted
def in_top_k(predictions: Tensor, targets: Tensor, k: int) -> Tensor:
    return tf.math.in_top_k(targets, predictions, k)


@lifted
def bias_add(x: Tensor, bias: Tensor, data_format: str | None = None) -> Tensor:
    x, bias = tf.convert_to_tensor(x), tf.convert_to_tensor(bias, x.dtype)
    if x.shape.rank > 2 and settings.normalize_data_format(data_format) == "channels_first":
        *spatial, channels = bias.shape
        bias = tf.reshape(bias, [channels, *(spatial or [1] * (x.shape.rank - 2))])
    return x + bias


@lifted
def batch_normalization(
    x: Tensor, mean: Tensor, var: Tensor, beta: Tensor, gamma: Tensor, axis: int = -1, epsilon: float = 1e-3
) -> Tensor:
    return tf.nn.batch_normalization(x, mean, var, beta, gamma, epsilon)


@lifted
def normalize_batch_in_training(
    x: Tensor, gamma: Tensor, beta: Tensor, reduction_axes: Sequence[int], epsilon: float = 1e-3
) -> tuple[Any, Any, Any]:
    axes = list(reduction_axes)
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    gamma, beta = (None if each is None else tf.reshape(each, tf.shape(mean)) for each in (gamma, beta))
    normalized = tf.nn.batch_normalization(x, mean, variance, beta, gamma, epsilon)
    if axes == [0, 1, 2] and normalized.shape.rank == 4:  # the fused kernel reported the unbiased variance
        count = tf.cast(tf.reduce_prod(tf.shape(x)[:3]), variance.dtype)
        variance *= count / tf.maximum(count - 1, 1)
    return normalized, tf.squeeze(mean, axes), tf.squeeze(variance, axes)


def ctc_label_dense_to_sparse(labels: Tensor, label_lengths: Tensor) -> Tensor:
    indices = tf.where(tf.sequence_mask(label_lengths, tf.shape(labels)[1]))
    return tf.SparseTensor(indices, tf.gather_nd(labels, indices), tf.shape(labels, tf.int64))


def _time_major_logits(y_pred: Tensor) -> Any:
    return tf.math.log(tf.transpose(y_pred, [1, 0, 2]) + settings.epsilon())


@lifted
def ctc_batch_cost(y_true: Tensor, y_pred: Tensor, input_length: Tensor, label_length: Tensor) -> Tensor:
    steps, lengths = (tf.cast(tf.squeeze(each, -1), tf.int32) for each in (input_length, label_length))
    labels = ctc_label_dense_to_sparse(tf.cast(y_true, tf.int32), lengths)
    return tf.compat.v1.nn.ctc_loss(labels, _time_major_logits(y_pred), steps)[:, None]


@lifted
def ctc_decode(
    y_pred: Tensor, input_length: Tensor, greedy: bool = True, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[Any], Any]:
    logits, steps = _time_major_logits(y_pred), tf.cast(input_length, tf.int32)
    if greedy:
        paths, scores = tf.nn.ctc_greedy_decoder(logits, steps)
    else:
        paths, scores = tf.compat.v1.nn.ctc_beam_search_decoder(logits, steps, beam_width, top_paths)
    return [tf.sparse.to_dense(path, -1) for path in paths], scores
