"""Up to TF 2.2, a masked loss was a mean over all steps, Softmax ignored a mask, and ReLU dropped it."""

from __future__ import annotations

from typing import Any

from .. import stock
from ..eras import Era


def restore(era: Era) -> None:
    losses, layers = stock.source("utils.losses_utils"), stock.source("layers")

    @stock.around(losses, "apply_valid_mask")
    def apply_valid_mask(original: Any, values: Any, weights: Any, mask: Any, reduction: Any) -> Any:
        return losses.apply_mask(values, weights, mask)

    @stock.around(layers.Softmax, "call")
    def call(original: Any, layer: Any, inputs: Any, mask: Any = None) -> Any:
        return original(layer, inputs)

    @stock.around(layers.ReLU, "__init__")
    def init(original: Any, layer: Any, *args: Any, **kwargs: Any) -> None:
        original(layer, *args, **kwargs)
        layer.supports_masking = False
