"""The reduction of a loss in TF 1, and the old optimizers."""

from __future__ import annotations

import warnings
from typing import Any

from .. import _changes as changes
from .._formulas import update_rules
from .._formulas.reduction import mean_over_all, weighted_mean
from .._keras import private
from .._keras.ops import ops, rank_of
from .._values import nest
from .._values.framework_types import Tensor
from .._values.old_losses import OLD_LOSSES
from ..errors import GradientWarning
from . import keras3
from .losses import by_name, of_tf_keras
from .old_optimizers import OldOptimizer
from .versions import STANDALONE, version_like

keras = keras3.load()


def loss(identifier: Any) -> Any:
    """A loss for Keras's own `compile`, with the formula and the mean of Keras 2.2.4.

    That mean leaves out masked steps and sample weights of zero.

    Args:
        identifier: the name of a loss, a function, or a list or dict of them.

    Returns:
        Loss objects, in the same structure.

    Raises:
        lg.Error: if Keras 2.2.4 had no loss of that name.

    Examples:
        >>> model.compile("sgd", pinned.loss("mse"))
        >>> model.evaluate(x.repeat(2, 0), y.repeat(2, 0), sample_weight=np.array([1.0, 0.0]), verbose=0)
        4.0
    """
    return nest.map_leaves(lambda each: each if isinstance(each, Loss) else Loss(each), identifier)


@keras.utils.register_keras_serializable("legacy_grads", "Keras224Loss")
class Loss(keras.losses.Loss):  # type: ignore[misc,name-defined]
    """Labels of one axis become a column. In Keras 2.2.4, masked steps and weights of zero do not count in the mean."""

    def __init__(self, function: Any, like: str = STANDALONE) -> None:
        self.given, self.like = function, like
        self._counts_zeros = not changes.ZERO_SAMPLE_WEIGHTS.applies_to(version_like(like))
        find = by_name if like == STANDALONE else of_tf_keras
        self.function = find(function) if isinstance(function, str) else function
        if is_averaging(function):
            self.function = function.call
        super().__init__(name=getattr(self.function, "__name__", "loss").strip("<>"))
        self.takes_class_numbers = stock_name_of(self) == "sparse_categorical_crossentropy"

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> Any:
        mask, y_pred = private.mask_of(y_pred), ops.convert_to_tensor(y_pred)
        y_true = ops.cast(y_true, y_pred.dtype)
        if rank_of(y_true) is None:  # labels have come in two shapes
            y_true = ops.reshape(y_true, ops.concat([ops.shape(y_pred)[:-1], [-1]], 0))
        if rank_of(y_true) == 1 and rank_of(y_pred) > 1:
            y_true = y_true[:, None]
        values = ops.convert_to_tensor(self.function(y_true, y_pred))
        weights = None if sample_weight is None else ops.convert_to_tensor(sample_weight)
        return _awaited((mean_over_all if self._counts_zeros else weighted_mean)(values, weights, mask))

    def get_config(self) -> dict[str, Any]:
        return {"function": keras3.function_config(self.given), "like": self.like}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Loss:
        saved = config["function"]
        if isinstance(saved, dict) and saved.get("module") == by_name.__module__:  # as the first release wrote it
            return cls(saved["config"])
        if "like" not in config and _is_bare_old_name(saved):
            return cls(saved["config"])
        return cls(keras3.function_from(saved), config.get("like", STANDALONE))


def _is_bare_old_name(saved: object) -> bool:
    """Before Keras 3.7, the first release wrote pinned.hinge and keras.losses.hinge alike."""
    name = saved.get("config") if isinstance(saved, dict) and saved.get("module") == "builtins" else None
    if not isinstance(name, str) or name not in OLD_LOSSES or keras.saving.get_registered_object(name) is not None:
        return False
    if name.endswith(("hinge", "crossentropy")) and hasattr(keras.losses, name):
        warnings.warn(
            f"The file does not say whose {name} its pinned loss has, so pinned.{name} is used. If it was Keras's own, "
            f"load it with custom_objects={{{name!r}: keras.losses.{name}}}.",
            GradientWarning,
            stacklevel=2,
        )
    return True


def stock_name_of(loss: Any) -> str:
    """The name of the stock function behind a loss. One of the user's own has none, whatever it is called."""
    function = getattr(getattr(loss, "given", loss), "fn", None) or getattr(loss, "function", None)
    is_stock = (getattr(function, "__module__", None) or "").startswith(("keras.", "legacy_grads."))
    return getattr(function, "__name__", "") if is_stock else ""


def is_averaging(function: Any) -> bool:
    """Whether it is a loss object of Keras 3 that takes a mean, which counts masked steps otherwise."""
    return isinstance(function, keras.losses.Loss) and function.reduction == "sum_over_batch_size"


def _awaited(value: Tensor) -> Any:
    """Times a one that is computed from it, so that the backward pass, and with it the update, waits for it.

    The gradient of a linear loss does not need the value, and TensorFlow then may read a weight after its update.
    """
    return value * ops.maximum(ops.cast(ops.is_nan(value), value.dtype), 1)


@keras.utils.register_keras_serializable("legacy_grads")
class SGD(OldOptimizer, update_rules.SGD, keras.optimizers.Optimizer):  # type: ignore[misc,name-defined]
    """SGD as it was up to TF 2.10. With `rate_after_momentum=True` it is `tf.train.MomentumOptimizer`."""


@keras.utils.register_keras_serializable("legacy_grads")
class RMSprop(OldOptimizer, update_rules.RMSprop, keras.optimizers.Optimizer):  # type: ignore[misc,name-defined]
    """RMSprop as it was up to TF 2.10, which adds epsilon outside the root."""


@keras.utils.register_keras_serializable("legacy_grads")
class Adagrad(OldOptimizer, update_rules.Adagrad, keras.optimizers.Optimizer):  # type: ignore[misc,name-defined]
    """Adagrad as it was up to TF 2.10, which adds epsilon outside the root."""


@keras.utils.register_keras_serializable("legacy_grads")
class Adadelta(OldOptimizer, update_rules.Adadelta, keras.optimizers.Optimizer):  # type: ignore[misc,name-defined]
    """Adadelta as it was up to TF 2.10."""


@keras.utils.register_keras_serializable("legacy_grads")
class Adam(OldOptimizer, update_rules.Adam, keras.optimizers.Optimizer):  # type: ignore[misc,name-defined]
    """Adam of Keras 2, which adds up an embedding's repeated rows before it squares them."""


@keras.utils.register_keras_serializable("legacy_grads")
class Adamax(OldOptimizer, update_rules.Adamax, keras.optimizers.Optimizer):  # type: ignore[misc,name-defined]
    """Adamax as it was up to TF 2.10."""


@keras.utils.register_keras_serializable("legacy_grads")
class Nadam(OldOptimizer, update_rules.Nadam, keras.optimizers.Optimizer):  # type: ignore[misc,name-defined]
    """Nadam as it was up to TF 2.10, whose momentum warms up slowly."""


@keras.utils.register_keras_serializable("legacy_grads")
class Ftrl(OldOptimizer, update_rules.Ftrl, keras.optimizers.Optimizer):  # type: ignore[misc,name-defined]
    """Ftrl as it was up to TF 2.10."""
