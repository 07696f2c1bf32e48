"""The cosine loss was positive, Huber's was not averaged, and no loss squeezed its inputs."""

from __future__ import annotations

from ..._changes.versions import Version
from ..._formulas.losses import elementwise_huber, positive_cosine
from ..._values.framework_types import Function, Loss, Tensor
from ..._values.patching import intercepting
from .. import stock


def restore_cosine(era: Version) -> None:
    stock.replace_everywhere(stock.source("losses").cosine_similarity, cosine_proximity)
    for module in ("losses", "metrics"):  # where Keras looks a name up
        stock.source(module).cosine_proximity = cosine_proximity


def restore_huber(era: Version) -> None:
    stock.replace_everywhere(stock.source("losses").huber, huber_loss)


def restore_wrapper(era: Version) -> None:
    @intercepting(stock.source("losses").LossFunctionWrapper, "call")
    def call(original: Function, self: Loss, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return self.fn(y_true, y_pred, **self._fn_kwargs)


def cosine_proximity(y_true: Tensor, y_pred: Tensor, axis: int = -1) -> Tensor:
    return positive_cosine(y_true, stock.tf.convert_to_tensor(y_pred), axis)


def huber_loss(y_true: Tensor, y_pred: Tensor, delta: float = 1.0) -> Tensor:
    return elementwise_huber(y_true, stock.tf.cast(y_pred, stock.backend.floatx()), delta)
