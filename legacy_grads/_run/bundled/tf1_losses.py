"""The cosine loss was positive, Huber's was not averaged, and no loss squeezed its inputs."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._formulas.losses import elementwise_huber, positive_cosine
from ..._values.patching import intercepting
from .. import stock


def restore_cosine(era: Version) -> None:
    stock.replace_everywhere(stock.source("losses").cosine_similarity, cosine_proximity)


def restore_huber(era: Version) -> None:
    stock.replace_everywhere(stock.source("losses").huber, huber_loss)


def restore_wrapper(era: Version) -> None:
    @intercepting(stock.source("losses").LossFunctionWrapper, "call")
    def call(original: Any, self: Any, y_true: Any, y_pred: Any) -> Any:
        return self.fn(y_true, y_pred, **self._fn_kwargs)


def cosine_proximity(y_true: Any, y_pred: Any, axis: int = -1) -> Any:
    return positive_cosine(y_true, stock.tf.convert_to_tensor(y_pred), axis)


def huber_loss(y_true: Any, y_pred: Any, delta: float = 1.0) -> Any:
    return elementwise_huber(y_true, stock.tf.cast(y_pred, stock.backend.floatx()), delta)
