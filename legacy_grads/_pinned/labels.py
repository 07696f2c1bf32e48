"""The labels that Keras 2 gave to a loss of the user's own."""

from __future__ import annotations

from typing import Any

from .._keras.ops import ops
from .._values import nest
from .._values.framework_types import Loss, Tensor
from . import keras3

keras = keras3.load()


def column_labels(loss: Loss) -> Any:
    """Gives a loss its labels as Keras 2 did: a vector as a column, and integers as integers.

    Args:
        loss: a function or a `Loss` object, or a list or dict of them.

    Returns:
        Loss objects, in the same structure.

    Examples:
        >>> squared = pinned.column_labels(lambda y_true, y_pred: tf.reduce_mean((y_true - y_pred) ** 2, -1))
        >>> float(squared(np.array([1.0, 2.0]), np.array([[1.0, 1.0], [2.0, 2.0]])))
        0.0
    """
    return nest.map_leaves(lambda each: each if isinstance(each, str) else ColumnLabels(each), loss)


@keras.utils.register_keras_serializable("legacy_grads")
class ColumnLabels(keras.losses.Loss):  # type: ignore[misc,name-defined]
    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        name = getattr(loss, "name", None) or getattr(loss, "__name__", "loss").strip("<>")
        super().__init__(name=name, reduction=getattr(loss, "reduction", "sum_over_batch_size"))

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> Any:
        if sample_weight is not None:
            sample_weight = _as_column(sample_weight, y_pred)
        if isinstance(self.loss, keras.losses.Loss) and type(self.loss).__call__ is not keras.losses.Loss.__call__:
            return self.loss(_as_column(y_true, y_pred), y_pred, sample_weight)
        return _Reduction(name=self.name, reduction=self.reduction)(self.call(y_true, y_pred), y_pred, sample_weight)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        y_true = _as_column(y_true, y_pred)
        if isinstance(self.loss, keras.losses.Loss):
            return self.loss.call(y_true, y_pred)
        return self.loss(*_without_surplus_axis(y_true, y_pred))

    def get_config(self) -> dict[str, Any]:
        return {"loss": keras.saving.serialize_keras_object(self.loss)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> ColumnLabels:
        return cls(keras.saving.deserialize_keras_object(config["loss"]))


class _Reduction(keras.losses.Loss):  # type: ignore[misc,name-defined]
    """Keras's mask, weights and mean, for values that are computed already. It would cast the labels to floats."""

    def call(self, values: Tensor, y_pred: Tensor) -> Tensor:
        return values


def _as_column(values: Tensor, y_pred: Tensor) -> Tensor:
    values = ops.convert_to_tensor(values)
    if values.dtype.is_floating:
        values = ops.cast(values, y_pred.dtype)
    return values[:, None] if (len(values.shape), len(y_pred.shape)) == (1, 2) else values


def _without_surplus_axis(y_true: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
    """For a function, Keras 2 dropped a last axis of length 1 that only one of the two had."""
    surplus = len(y_pred.shape) - len(y_true.shape)
    if surplus == 1 and y_pred.shape[-1] == 1:
        return y_true, y_pred[..., 0]
    return (y_true[..., 0] if surplus == -1 and y_true.shape[-1] == 1 else y_true), y_pred
