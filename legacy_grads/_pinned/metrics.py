"""The metrics of TF 1, and the names that it logged them under."""

from __future__ import annotations

from typing import Any, Callable

from .._formulas.reduction import factors_of, weighted_mean
from .._keras import private
from .._keras.ops import ops, rank_of
from .._values.framework_types import Tensor
from .._values.old_losses import OLD_LOSSES
from ..errors import RequestError
from . import keras3, losses
from .versions import STANDALONE

keras = keras3.load()
_CHOSEN_BY_THE_LOSS = {"accuracy": "acc", "acc": "acc", "crossentropy": "ce", "ce": "ce"}


def binary_accuracy(y_true: Tensor, y_pred: Tensor) -> Any:
    return ops.reduce_mean(_as_numbers(ops.equal(y_true, ops.round(y_pred))), -1)


def thresholded_accuracy(y_true: Tensor, y_pred: Tensor) -> Any:
    return binary_accuracy(y_true, ops.cast(y_pred > 0.5, y_pred.dtype))


def categorical_accuracy(y_true: Tensor, y_pred: Tensor) -> Any:
    return _as_numbers(ops.equal(ops.argmax(y_true, -1), ops.argmax(y_pred, -1)))


def sparse_categorical_accuracy(y_true: Tensor, y_pred: Tensor) -> Any:
    classes = ops.argmax(y_pred, -1)
    return _as_numbers(ops.equal(ops.reshape(y_true, ops.shape(classes)), ops.cast(classes, y_true.dtype)))


def top_k_categorical_accuracy(y_true: Tensor, y_pred: Tensor, k: int = 5) -> Any:
    return sparse_top_k_categorical_accuracy(ops.argmax(y_true, -1), y_pred, k)


def sparse_top_k_categorical_accuracy(y_true: Tensor, y_pred: Tensor, k: int = 5) -> Any:
    return _as_numbers(ops.in_top_k(ops.cast(ops.reshape(y_true, [-1]), "int32"), y_pred, k))


def _as_numbers(matches: Tensor) -> Any:
    return ops.cast(matches, keras.config.floatx())


_ACCURACIES = {name: function for name, function in list(globals().items()) if name.endswith("_accuracy")}


def _by_name(name: str, like: str) -> Callable[[Any, Any], Any]:
    if name in _ACCURACIES:
        return thresholded_accuracy if name == "binary_accuracy" and like != STANDALONE else _ACCURACIES[name]
    if name not in OLD_LOSSES:
        raise RequestError(f"The Keras of TF 1 has no metric {name!r}. Pass the function or the object itself.")
    return losses.by_name(name) if like == STANDALONE else losses.of_tf_keras(name)


@keras.utils.register_keras_serializable("legacy_grads", "OldMetric")
class Metric(keras.metrics.Mean):  # type: ignore[misc,name-defined]
    """A function of the labels and the output, averaged as that version did."""

    def __init__(self, function: Any, like: str, name: str) -> None:
        super().__init__(name=name)
        self.given, self.like = function, like
        self._function = _by_name(function, like) if isinstance(function, str) else function

    def of_batch(self, y_true: Tensor, y_pred: Tensor, weights: Tensor) -> tuple[Any, Any]:
        """The mean, and how much it counts among those of other batches."""
        mask, y_pred = private.mask_of(y_pred), ops.convert_to_tensor(y_pred)
        y_true = ops.cast(y_true, y_pred.dtype)
        y_true = y_true[:, None] if rank_of(y_true) == 1 and rank_of(y_pred) > 1 else y_true
        values = _as_numbers(self._function(y_true, y_pred))
        if self.like == STANDALONE:
            if self._function in (top_k_categorical_accuracy, sparse_top_k_categorical_accuracy):
                values = ops.reduce_mean(values)  # they gave one number for the batch, and so ignored its weights
            return weighted_mean(values, weights, mask), ops.shape(y_true)[0]
        factors = factors_of(values, weights, mask)
        total, count = ops.reduce_sum(values * factors), ops.reduce_sum(ops.ones_like(values) * factors)
        return ops.divide_no_nan(total, count), count

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        super().update_state(*self.of_batch(y_true, y_pred, sample_weight))

    def get_config(self) -> dict[str, Any]:
        return {"function": keras3.function_config(self.given), "like": self.like, "name": self.name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Metric:
        return cls(keras3.function_from(config["function"]), config["like"], config["name"])


def stock_name(function: Any) -> Any:
    """The old name of a function of Keras 3, which stands for the old function of that name."""
    is_stock = hasattr(function, "__code__") and function.__module__.startswith("keras.")
    name = function.__name__ if is_stock else None
    renamed = {"log_cosh": "logcosh", "kl_divergence": "kld", "cosine_similarity": "cosine"}
    return renamed.get(name or "", name) or function


def metric_for(given: object, like: str, loss_name: str, width: int | None, prefix: str) -> Any:
    """`width` is the size of the output's last axis."""
    if isinstance(given, keras.metrics.Metric):
        return given
    given = stock_name(given)
    if not isinstance(given, str):
        return Metric(given, like, prefix + getattr(given, "name", getattr(given, "__name__", "metric")).strip("<>"))
    if given not in _CHOSEN_BY_THE_LOSS:
        return Metric(given, like, prefix + OLD_LOSSES.get(given, given))
    is_binary = width == 1 or loss_name == "binary_crossentropy"
    kind = "binary" if is_binary else "sparse_categorical" if loss_name.startswith("sparse_cat") else "categorical"
    name = _CHOSEN_BY_THE_LOSS[given]
    return Metric(f"{kind}_{'accuracy' if name == 'acc' else 'crossentropy'}", like, prefix + name)
