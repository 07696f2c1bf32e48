"""A `K.function` may have updates and no outputs."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Function, Tensors
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    @intercepting(stock.backend.GraphExecutionFunction, "__init__")
    def init(original: Function, self: Any, inputs: Tensors, outputs: Tensors, *args: Any, **kwargs: Any) -> None:
        is_empty = not stock.tf.nest.flatten(outputs)
        original(self, inputs, [stock.tf.constant(0)] if is_empty else outputs, *args, **kwargs)
        if is_empty:
            self.outputs, self._outputs_structure = [], []
