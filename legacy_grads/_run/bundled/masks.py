"""Softmax ignored a mask, and ReLU dropped it."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from .. import stock


def restore_softmax(era: Version) -> None:
    softmax = stock.source("layers").Softmax
    original = softmax.call

    # Not by `stock.around`: Keras would take its **kwargs for a wish to be given `training`.
    def call(self: Any, inputs: Any, mask: Any = None) -> Any:
        return original(self, inputs)

    softmax.call = stock.without_autograph(call)


def restore_relu(era: Version) -> None:
    @stock.around(stock.source("layers").ReLU, "__init__")
    def init(original: Any, layer: Any, *args: Any, **kwargs: Any) -> None:
        original(layer, *args, **kwargs)
        layer.supports_masking = False
