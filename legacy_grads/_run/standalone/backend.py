"""The functions of `keras.backend` that 2.2.4 computed otherwise, or that have gone."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _changes as changes
from ..._formulas import crossentropies
from ..._formulas.batch_dot import batch_dot as old_batch_dot
from ..._formulas.resizing import bilinear_from_corners
from ..._tensorflow.core import internal
from .. import stock

HANDLES = (changes.SATURATED_SOFTMAX, changes.SATURATED_SIGMOID, changes.UNNORMALISED_LABELS)
K, tf, v1 = stock.backend, stock.tf, stock.v1
_Function: Any = K.GraphExecutionFunction

get_variable_shape = K.int_shape
normalize_data_format = stock.source("utils.conv_utils").normalize_data_format
is_tensor = tf.is_tensor
batch_dot = old_batch_dot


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


def categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    return crossentropies.categorical_crossentropy(target, output, from_logits, axis, K.epsilon())


def sparse_categorical_crossentropy(target: Any, output: Any, from_logits: bool = False, axis: int = -1) -> Any:
    return crossentropies.sparse_categorical_crossentropy(target, output, from_logits, axis, K.epsilon())


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Any:
    return crossentropies.binary_crossentropy(target, output, from_logits, K.epsilon())


def resize_images(
    x: Any, height_factor: int, width_factor: int, data_format: str, interpolation: str = "nearest"
) -> Any:
    """Bilinear without half-pixel centres."""
    nearest = K.resize_images(x, height_factor, width_factor, data_format, "nearest")
    if interpolation == "nearest":
        return nearest
    resized = bilinear_from_corners(x, (height_factor, width_factor), data_format)
    resized.set_shape(nearest.shape)
    return resized
