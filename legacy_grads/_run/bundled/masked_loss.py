"""A masked loss was a mean over all steps, masked or not."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Function, Tensor
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    losses = stock.source("utils.losses_utils")

    @intercepting(losses, "apply_valid_mask")
    def apply_valid_mask(original: Function, values: Tensor, weights: Tensor, mask: Tensor, reduction: Any) -> Any:
        if losses.get_mask(values) is not None:  # the loss's own, from ignore_class
            return original(values, weights, mask, reduction)
        return losses.apply_mask(values, weights, mask)
