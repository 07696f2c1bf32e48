"""What is known about a loss before it runs."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

import numpy as np

from .._values.framework_types import Loss, Module
from . import private
from .families import is_stock

# Each scores a row from that row alone.
_ROW_WISE = frozenset(
    """mean_squared_error mean_absolute_error mean_absolute_percentage_error mean_squared_logarithmic_error
    hinge squared_hinge categorical_hinge logcosh log_cosh huber huber_loss poisson
    kullback_leibler_divergence kl_divergence cosine_proximity cosine_similarity
    categorical_crossentropy sparse_categorical_crossentropy binary_crossentropy
    binary_focal_crossentropy categorical_focal_crossentropy sparse_categorical_focal_crossentropy""".split()  # noqa: SIM905
)
# The options that are known to leave it so, if they hold one number, or one for each class.
_ROW_WISE_OPTIONS = (
    "from_logits",
    "label_smoothing",
    "delta",
    "alpha",
    "gamma",
    "apply_class_balancing",
    "ignore_class",
)
_REDUCTIONS = {
    "auto": "mean",
    "sum_over_batch_size": "mean",
    "mean": "mean",
    "mean_with_sample_weight": "weighted",
    "sum": "sum",
}


class LossSpec(NamedTuple):
    """The arguments `loss` and `loss_weights` of `compile`."""

    loss: Any
    weights: Any = None
    compiled: bool = False


class LossFacts(NamedTuple):
    name: str | None  # of one of Keras's row-wise losses over the last axis; None for any other
    # Over rows: "mean", "sum", or "weighted" for a sum divided by that of the weights. None if rows may be coupled.
    reduction: str | None
    ignored_class: int | None = None
    converts_labels: bool = False  # whether it reads 0 as -1, in a batch whose labels are all 0 or 1

    @property
    def is_sparse(self) -> bool:
        return self.name in ("sparse_categorical_crossentropy", "sparse_categorical_focal_crossentropy")


def facts_about(loss: Loss, api: Module) -> LossFacts:
    if isinstance(loss, str):
        with contextlib.suppress(ValueError):  # Keras gives its own message when it builds the loss
            loss = api.losses.get(loss)
    if getattr(loss, "takes_class_numbers", False):  # a pinned one, whose mean may couple the rows
        return LossFacts("sparse_categorical_crossentropy", None)
    function = getattr(loss, "fn", loss)
    name = getattr(function, "__name__", None)
    if name not in _ROW_WISE or not (is_stock(loss) and is_stock(function)):
        return LossFacts(None, None)
    options = private.loss_options(loss)
    axis = options.pop("axis", -1)
    if not isinstance(axis, int) or not (axis == -1 or axis > 0):
        return LossFacts(None, None)
    own_class = getattr(api.losses, "Loss", None)  # Keras 2.2.4 has none, and converts no labels
    converts_labels = name in ("hinge", "squared_hinge") and own_class is not None
    name = name if axis == -1 else None
    # The loss object of another Keras is taken for a function, and is reduced twice.
    is_foreign = hasattr(loss, "reduction") and not isinstance(loss, own_class or ())
    if is_foreign or not all(_is_row_wise(option, value) for option, value in options.items()):
        return LossFacts(name, None)
    reduction = _REDUCTIONS.get(getattr(loss, "reduction", "auto"))
    return LossFacts(name, reduction, options.get("ignore_class"), converts_labels)


def _is_row_wise(option: str, value: Any) -> bool:
    shape = value.shape if hasattr(value, "shape") else np.shape(value)
    return option in _ROW_WISE_OPTIONS and len(shape) <= 1
