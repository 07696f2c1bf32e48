"""Masked steps counted in the statistics of a batch normalisation."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    @intercepting(stock.source("layers.normalization.batch_normalization").BatchNormalizationBase, "_moments")
    def moments(original: Any, layer: Any, inputs: Any, axes: Any, keep_dims: bool, mask: Any = None) -> Any:
        return original(layer, inputs, axes, keep_dims)
