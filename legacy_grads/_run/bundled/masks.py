"""Softmax ignored a mask, and ReLU dropped it."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.patching import intercepting
from .. import stock


def restore_softmax(era: Version) -> None:
    @intercepting(stock.source("layers").Softmax, "call")
    def call(original: Any, layer: Any, inputs: Any, mask: Any = None) -> Any:
        return original(layer, inputs)


def restore_relu(era: Version) -> None:
    @intercepting(stock.source("layers").ReLU, "__init__")
    def init(original: Any, layer: Any, *args: Any, **kwargs: Any) -> None:
        original(layer, *args, **kwargs)
        layer.supports_masking = False
