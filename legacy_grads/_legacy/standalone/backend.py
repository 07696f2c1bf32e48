"""The functions of `keras.backend` that 2.2.4 computed otherwise, or that have gone."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._compat.tensorflow import internal
from .. import stock

K, tf, v1 = stock.backend, stock.tf, stock.v1
_Function: Any = K.GraphExecutionFunction

get_variable_shape = K.int_shape
normalize_data_format = stock.source("utils.conv_utils").normalize_data_format
is_tensor = tf.is_tensor


def set_learning_phase(value: int) -> None:
    K.deprecated_internal_set_learning_phase(value)
    stock.v1.get_default_graph()._phase_is_from_keras224 = True


def image_dim_ordering() -> str:
    return "th" if K.image_data_format() == "channels_first" else "tf"


def set_image_dim_ordering(dim_ordering: str) -> None:
    K.set_image_data_format({"th": "channels_first", "tf": "channels_last"}.get(dim_ordering, dim_ordering))


def slice(x: Any, start: Any, size: Any) -> Any:
    return tf.slice(x, start, size)


def logsumexp(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return tf.reduce_logsumexp(x, axis, keepdims)


def _with_keras_shape(tensor: Any) -> Any:
    tensor._keras_shape, tensor._uses_learning_phase = K.int_shape(tensor), False
    return tensor


def variable(value: Any, dtype: Any = None, name: str | None = None, constraint: Any = None) -> Any:
    """A reference variable, so that `loss += term` and feeding it work."""
    if hasattr(value, "tocoo"):
        return K.variable(value, dtype, name, constraint)
    return _with_keras_shape(v1.Variable(value, dtype=dtype or K.floatx(), name=name, constraint=constraint))


def placeholder(
    shape: Any = None, ndim: int | None = None, dtype: Any = None, sparse: bool = False, name: str | None = None
) -> Any:
    return _with_keras_shape(K.placeholder(shape, ndim, dtype, sparse, name))


def moving_average_update(x: Any, value: Any, momentum: float) -> Any:
    return internal("training.moving_averages").assign_moving_average(x, value, momentum, zero_debias=True)


class Function(_Function):  # type: ignore[misc]
    """One value for each input. Keras now takes a list among them for several values, and cannot feed a variable."""

    def __init__(self, inputs: Any, outputs: Any, updates: Any = None, name: str | None = None, **options: Any) -> None:
        outputs = list(outputs) if isinstance(outputs, (list, tuple)) else outputs
        with tf.control_dependencies(tf.nest.flatten(outputs, expand_composites=True)):
            updates = [v1.assign(*each) if isinstance(each, tuple) else each for each in updates or ()]
        inputs = [each._ref() if hasattr(each, "_ref") else each for each in inputs]
        super().__init__([], outputs, updates, name, **options)
        self._given = inputs
        self.inputs = tf.nest.flatten(inputs, expand_composites=True)

    def __call__(self, inputs: Any) -> Any:
        return super().__call__([_one_value(*pair) for pair in zip(self._given, inputs)])


def _one_value(tensor: Any, value: Any) -> Any:
    if K.is_sparse(tensor) and hasattr(value, "tocoo"):
        matrix = value.tocoo()
        return [np.stack([matrix.row, matrix.col], 1), matrix.data, np.array(matrix.shape)]
    if hasattr(value, "toarray"):
        return value.toarray()
    return value if value is None or tf.is_tensor(value) else np.asarray(value)


def function(inputs: Any, outputs: Any, updates: Any = None, **kwargs: Any) -> Function:
    return Function(inputs, outputs, updates, **kwargs)


def _clipped(probabilities: Any) -> Any:
    return tf.clip_by_value(probabilities, K.epsilon(), 1 - K.epsilon())


def categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    if from_logits:
        return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(target), output)
    return -tf.reduce_sum(target * tf.math.log(_clipped(output / tf.reduce_sum(output, axis, True))), axis)


def sparse_categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    logits = output if from_logits else tf.math.log(_clipped(output))
    if axis not in (-1, K.ndim(logits) - 1):
        logits = tf.transpose(logits, [*(each for each in range(K.ndim(logits)) if each != axis), axis])
    labels = tf.reshape(tf.cast(target, "int64"), tf.shape(logits)[:-1])
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Any:
    if not from_logits:
        output = _clipped(output)
        output = tf.math.log(output / (1 - output))
    return tf.nn.sigmoid_cross_entropy_with_logits(target, output)


def batch_dot(x: Any, y: Any, axes: Any = None) -> Any:
    """Every axis but the last two counts as a batch axis. Today only the first does."""
    x_rank, y_rank = K.ndim(x), K.ndim(y)
    x_axis, y_axis = (x_rank - 1, y_rank - 2) if axes is None else (axes, axes) if isinstance(axes, int) else axes
    rank = max(x_rank, y_rank)
    x, y = (each[(..., *[None] * (rank - K.ndim(each)))] for each in (x, y))
    if rank == 2:
        product = tf.reduce_sum(x * y, x_axis) if x_axis == y_axis else tf.reduce_sum(tf.transpose(x) * y, y_axis)
    else:
        product = tf.matmul(x, y, adjoint_a=x_axis != rank - 1, adjoint_b=y_axis == rank - 1)
    if x_rank != y_rank:
        first = x_rank + y_rank - 3 if x_rank > y_rank else x_rank - 1
        product = tf.squeeze(product, list(range(first, first + abs(x_rank - y_rank))))
    return product[:, None] if K.ndim(product) == 1 else product


def resize_images(
    x: Any, height_factor: int, width_factor: int, data_format: str, interpolation: str = "nearest"
) -> Any:
    """Bilinear without half-pixel centres."""
    nearest = K.resize_images(x, height_factor, width_factor, data_format, "nearest")
    if interpolation == "nearest":
        return nearest
    is_first = data_format == "channels_first"
    images = tf.transpose(x, [0, 2, 3, 1]) if is_first else x
    resized = v1.image.resize_bilinear(images, tf.shape(images)[1:3] * (height_factor, width_factor))
    resized = tf.transpose(resized, [0, 3, 1, 2]) if is_first else resized
    resized.set_shape(nearest.shape)
    return resized
