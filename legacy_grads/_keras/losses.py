"""What is known about a loss before it runs."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

from . import private
from .families import is_stock

# Each scores a row from that row alone.
_ROW_WISE = frozenset(
    """mean_squared_error mean_absolute_error mean_absolute_percentage_error mean_squared_logarithmic_error
    hinge squared_hinge categorical_hinge logcosh log_cosh huber huber_loss poisson
    kullback_leibler_divergence kl_divergence cosine_proximity cosine_similarity
    categorical_crossentropy sparse_categorical_crossentropy binary_crossentropy
    binary_focal_crossentropy categorical_focal_crossentropy""".split()  # noqa: SIM905
)
_REDUCTIONS = {"auto": "mean", "sum_over_batch_size": "mean", "mean": "mean", "sum": "sum"}


class LossSpec(NamedTuple):
    """The arguments `loss` and `loss_weights` of `compile`."""

    loss: Any
    weights: Any = None
    compiled: bool = False


class LossFacts(NamedTuple):
    name: str | None  # of one of Keras's row-wise losses; None for any other
    reduction: str | None  # "mean" or "sum" over rows; None if it is neither, or not known

    @property
    def is_sparse(self) -> bool:
        return self.name == "sparse_categorical_crossentropy"


def facts_about(loss: Any, api: Any) -> LossFacts:
    if isinstance(loss, str):
        with contextlib.suppress(ValueError):  # Keras gives its own message when it builds the loss
            loss = api.losses.get(loss)
    function = getattr(loss, "fn", loss)
    name = getattr(function, "__name__", None)
    if name not in _ROW_WISE or not (is_stock(loss) and is_stock(function)):
        return LossFacts(None, None)
    if private.loss_options(loss).get("axis", -1) != -1:
        return LossFacts(None, None)
    return LossFacts(name, _REDUCTIONS.get(getattr(loss, "reduction", "auto")))
