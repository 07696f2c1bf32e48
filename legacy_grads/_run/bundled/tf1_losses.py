"""In tf.keras 1.15 the cosine loss was positive, Huber's was not averaged, and no loss squeezed its inputs."""

from __future__ import annotations

from typing import Any

from ..._formulas.old_functions import elementwise_huber, positive_cosine
from .. import stock
from ..eras import Era


def restore(era: Era) -> None:
    losses = stock.source("losses")
    stock.replace_everywhere(losses.cosine_similarity, cosine_proximity)
    stock.replace_everywhere(losses.huber, huber_loss)

    @stock.around(losses.LossFunctionWrapper, "call")
    def call(original: Any, self: Any, y_true: Any, y_pred: Any) -> Any:
        return self.fn(y_true, y_pred, **self._fn_kwargs)


def cosine_proximity(y_true: Any, y_pred: Any, axis: int = -1) -> Any:
    return positive_cosine(y_true, stock.tf.convert_to_tensor(y_pred), axis)


def huber_loss(y_true: Any, y_pred: Any, delta: float = 1.0) -> Any:
    return elementwise_huber(y_true, stock.tf.cast(y_pred, stock.backend.floatx()), delta)
