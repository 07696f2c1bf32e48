"""A transposed convolution took its static shape from `output_shape`. Now it takes the batch size from its input."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._tensorflow.core import internal
from ..._values.framework_types import Function, Tensor
from ..._values.patching import intercepting


def restore(era: Version) -> None:
    @intercepting(internal("framework.ops").Graph, "_create_op_internal")
    def create_op(original: Function, *args: Any, **options: Any) -> Any:
        op = original(*args, **options)
        if op.type == "Conv2DBackpropInput":
            _set_shape(op.outputs[0], op.inputs[0])
        return op


def _set_shape(output: Tensor, sizes: Tensor) -> None:
    shape = internal("framework.tensor_util").constant_value_as_shape(sizes)
    if shape.rank == 4 and output.shape.is_compatible_with(shape):
        output.set_shape(shape)
