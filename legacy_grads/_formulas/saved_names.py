"""The old formulas as a saved model refers to them: by names, which must never change."""

from __future__ import annotations

from typing import Any, Callable

from .._values.framework_types import Tensor
from .activations import keras2_hard_sigmoid, tf1_selu
from .losses import elementwise_huber, keras224_hinge, keras224_squared_hinge, negative_cosine, positive_cosine

FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        keras2_hard_sigmoid,
        tf1_selu,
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

    def call(self, y_true: Tensor, y_pred: Tensor) -> Any:
        return FUNCTIONS[self._formula](y_true, y_pred, **self._options)

    def get_config(self: Any) -> dict[str, Any]:
        return {"formula": self._formula, "options": self._options, "name": self.name, "reduction": self.reduction}
