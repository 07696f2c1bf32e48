"""Which of the ops between the layers of a Keras 3 model keep its rows apart. Keras computes masks with them."""

from __future__ import annotations

import numbers

from .._values import nest
from .._values.framework_types import KerasNode, Layer
from . import private
from .families import is_stock

_ELEMENTWISE = ("NotEqual", "Equal", "LogicalAnd", "LogicalOr", "LogicalNot", "OnesLike", "ZerosLike", "Cast")
_ALONG_AN_AXIS = ("Any", "All", "Concatenate", "ExpandDims", "Squeeze")


def is_row_wise(operation: Layer, node: KerasNode) -> bool:
    kind = type(operation).__name__
    if not is_stock(operation):
        return False
    given = nest.flatten(private.node_arguments(node))
    shapes = [tuple(each.shape) for each in given if private.producer(each) is not None]
    has_arrays = any(private.producer(each) is None and not _is_plain(each) for each in given)
    if has_arrays or len(set(map(len, shapes))) != 1 or not shapes[0]:  # either may be broadcast along the rows
        return False
    if kind in _ELEMENTWISE:
        return len({shape[0] for shape in shapes}) == 1
    if kind in _ALONG_AN_AXIS:
        axes = nest.flatten(operation.axis)
        rank = len(shapes[0]) + len(axes) if kind == "ExpandDims" else len(shapes[0])
        return all(isinstance(axis, int) and axis % rank for axis in axes)
    return False


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, (numbers.Number, str))
