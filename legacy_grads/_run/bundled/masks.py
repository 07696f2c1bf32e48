"""Softmax ignored a mask, and ReLU dropped it."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Function, Layer, Tensor, Tensors
from ..._values.patching import intercepting
from .. import stock


def restore_softmax(era: Version) -> None:
    @intercepting(stock.source("layers").Softmax, "call")
    def call(original: Function, layer: Layer, inputs: Tensors, mask: Tensor = None) -> Any:
        return original(layer, inputs)


def restore_relu(era: Version) -> None:
    @intercepting(stock.source("layers").ReLU, "__init__")
    def init(original: Function, layer: Layer, *args: Any, **kwargs: Any) -> None:
        original(layer, *args, **kwargs)
        layer.supports_masking = False
