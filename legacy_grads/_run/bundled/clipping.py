"""An optimizer clipped the gradients that it computed, and not those that it was given."""

from __future__ import annotations

from typing import Any, Sequence

from ..._changes.versions import Version
from ..._formulas.clipping import clipped_alone
from ..._values.framework_types import Function, Gradient, Optimizer, Tensor, Variable
from ..._values.patching import intercepting, without_autograph
from .. import stock
from ..eras import name_of


def restore(era: Version) -> None:
    optimizer = stock.source("optimizers.legacy.optimizer_v2").OptimizerV2
    optimizer._transform_gradients = without_autograph(lambda self, pairs: pairs)

    @intercepting(optimizer, "get_gradients")
    def get_gradients(original: Function, self: Optimizer, loss: Tensor, params: Sequence[Variable]) -> Any:
        return [_clipped(self, gradient) for gradient in original(self, loss, params)]

    @intercepting(optimizer, "_compute_gradients")
    def compute_gradients(original: Function, self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        return [(_clipped(self, gradient), variable) for gradient, variable in original(self, *args, **kwargs)]

    @intercepting(optimizer, "__init__")
    def init(original: Function, self: Optimizer, *args: Any, **kwargs: Any) -> None:
        for later in ("global_clipnorm", "gradient_transformers"):
            if kwargs.get(later):
                raise TypeError(f"{name_of(era)} had no {later}. Run this script with --from tf2.10.")
        original(self, *args, **kwargs)


def _clipped(optimizer: Optimizer, gradient: Gradient) -> Any:
    return None if gradient is None else clipped_alone(gradient, optimizer.clipnorm, optimizer.clipvalue)
