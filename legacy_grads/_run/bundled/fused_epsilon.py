"""A fused batch normalisation raised a small epsilon to the least that cuDNN took."""

from __future__ import annotations

from typing import Any

from ..._changes.training import LEAST_FUSED_EPSILON
from ..._changes.versions import Version
from ..._tensorflow.core import internal
from ..._values.framework_types import Function
from ..._values.patching import intercepting


def restore(era: Version) -> None:
    @intercepting(internal("ops.gen_nn_ops"), "fused_batch_norm_v3")
    def fused_batch_norm(original: Function, *args: Any, **options: Any) -> Any:
        if "epsilon" in options:
            options["epsilon"] = max(options["epsilon"], LEAST_FUSED_EPSILON)
        return original(*args, **options)
