"""Up to TF 2.2, Softmax ignored a mask, and ReLU dropped it."""

from __future__ import annotations

from typing import Any

from .. import stock
from ..eras import Era


def restore(era: Era) -> None:
    layers = stock.source("layers")

    @stock.around(layers.Softmax, "call")
    def call(original: Any, layer: Any, inputs: Any, mask: Any = None) -> Any:
        return original(layer, inputs)

    @stock.around(layers.ReLU, "__init__")
    def init(original: Any, layer: Any, *args: Any, **kwargs: Any) -> None:
        original(layer, *args, **kwargs)
        layer.supports_masking = False
