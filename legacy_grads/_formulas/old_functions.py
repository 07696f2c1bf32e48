"""Activations and losses whose formula a later Keras changed. Saved models refer to them by name."""

from __future__ import annotations

from typing import Any, Callable

from .._tensorflow.core import tf


def keras2_hard_sigmoid(x: Any) -> Any:
    return tf.clip_by_value(x * 0.2 + 0.5, 0.0, 1.0)


def keras224_hinge(y_true: Any, y_pred: Any) -> Any:
    """Later versions turn the labels 0 and 1 into -1 and 1."""
    return tf.reduce_mean(_margin(y_true, y_pred), axis=-1)


def keras224_squared_hinge(y_true: Any, y_pred: Any) -> Any:
    return tf.reduce_mean(tf.square(_margin(y_true, y_pred)), axis=-1)


def _margin(y_true: Any, y_pred: Any) -> Any:
    return tf.maximum(1.0 - tf.cast(y_true, y_pred.dtype) * y_pred, 0.0)


def positive_cosine(y_true: Any, y_pred: Any, axis: int = -1) -> Any:
    """The cosine loss of tf.keras 1.15. Every other Keras negates it."""
    first, second = (tf.math.l2_normalize(tf.cast(y, y_pred.dtype), axis=axis) for y in (y_true, y_pred))
    return tf.reduce_sum(first * second, axis=axis)


def negative_cosine(y_true: Any, y_pred: Any, axis: int = -1) -> Any:
    return -positive_cosine(y_true, y_pred, axis)


def elementwise_huber(y_true: Any, y_pred: Any, delta: float = 1.0) -> Any:
    """Later versions average over the last axis, which changes a sum."""
    error = tf.abs(y_pred - tf.cast(y_true, y_pred.dtype))
    return tf.compat.v2.where(error <= delta, 0.5 * tf.square(error), delta * (error - 0.5 * delta))


ALL: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        keras2_hard_sigmoid,
        keras224_hinge,
        keras224_squared_hinge,
        positive_cosine,
        negative_cosine,
        elementwise_huber,
    )
}


class OldLoss:
    """A mixin for Keras's `Loss`: one of the functions above, with options and a reduction."""

    def __init__(self, formula: str, options: dict[str, Any], **config: Any) -> None:
        super().__init__(**config)
        self._formula, self._options = formula, options

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return ALL[self._formula](y_true, y_pred, **self._options)

    def get_config(self: Any) -> dict[str, Any]:
        return {"formula": self._formula, "options": self._options, "name": self.name, "reduction": self.reduction}
