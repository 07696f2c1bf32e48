"""`Layer.apply`, and the `inputs` of `add_update`, which had no effect."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Function, Layer, Tensors
from ..._values.patching import intercept
from .. import stock


def restore(era: Version) -> None:
    for module in ("base_layer", "base_layer_v1"):
        layer = stock.source(f"engine.{module}").Layer
        layer.apply = _apply
        intercept(layer, "add_update", _add_update)


def _apply(self: Layer, *args: Any, **kwargs: Any) -> Any:
    return self(*args, **kwargs)


def _add_update(original: Function, self: Layer, updates: Any, inputs: Tensors = None) -> None:
    original(self, updates)
