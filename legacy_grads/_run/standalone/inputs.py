"""`Input`."""

from __future__ import annotations

from typing import Any

from .. import stock
from .scope import scoped


@scoped
def Input(
    shape: Any = None,
    batch_shape: Any = None,
    name: str | None = None,
    dtype: Any = None,
    sparse: bool = False,
    tensor: Any = None,
) -> Any:
    if batch_shape is None and shape is not None:
        batch_shape = (None, *shape)
    if isinstance(tensor, stock.tf.Variable):
        tensor = stock.tf.convert_to_tensor(tensor)
    if tensor is not None:
        dtype, batch_shape = tensor.dtype.base_dtype.name, stock.backend.int_shape(tensor) or batch_shape
    layer = stock.source("engine.input_layer").InputLayer(
        batch_input_shape=batch_shape, name=name, dtype=dtype, sparse=sparse, input_tensor=tensor
    )
    return layer.output
