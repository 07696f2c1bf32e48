"""What TF 1 took for a shape, and what it knew of one."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._changes.versions import Version
from ..._tensorflow.core import internal
from ..._values.framework_types import Function, Tensor
from ..._values.patching import intercepting


def restore_floats(era: Version) -> None:
    @intercepting(internal("framework.tensor_shape").Dimension, "__init__")
    def __init__(original: Function, dimension: Any, value: Any) -> None:
        original(dimension, int(value) if isinstance(value, (float, np.floating)) and value % 1 == 0 else value)


def restore_transposed(era: Version) -> None:
    """A transposed convolution took its shape from `output_shape`. Now it takes the batch size from its input."""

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
