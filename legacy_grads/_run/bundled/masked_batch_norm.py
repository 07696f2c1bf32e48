"""Masked steps counted in the statistics of a batch normalisation."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Axes, Function, Layer, Tensor, Tensors
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    @intercepting(stock.source("layers.normalization.batch_normalization").BatchNormalizationBase, "_moments")
    def moments(
        original: Function, layer: Layer, inputs: Tensors, axes: Axes, keep_dims: bool, mask: Tensor = None
    ) -> Any:
        return original(layer, inputs, axes, keep_dims)
