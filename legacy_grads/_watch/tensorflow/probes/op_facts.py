"""What the ops inside a layer show of how it computes, even where the layer is the user's own."""

from __future__ import annotations

from typing import Any, Iterable, NamedTuple, Sequence

import numpy as np

from ...._keras.adapter import shape_of
from ...._tensorflow.core import tf
from ...._tensorflow.graph_walk import is_random
from ...._values.framework_types import Operation

_RESIZES = {"ResizeBilinear": "bilinear", "ResizeBicubic": "bicubic", "ResizeNearestNeighbor": "nearest"}
_ADDS = ("Add", "AddV2")


class OpFacts(NamedTuple):
    resizes: list[tuple[str, str]]
    hard_sigmoids: list[str]
    is_random: bool


def facts_in(ops: Sequence[Any]) -> OpFacts:
    return OpFacts(_resizes(ops), _hard_sigmoids(ops), any(is_random(op.type) for op in ops))


def _resizes(ops: Iterable[Any]) -> list[tuple[str, str]]:
    """The method and the grid of each resize whose grid matters."""
    found = []
    for op in ops:
        if op.type in _RESIZES and not _is_exact(op):
            grid = "half_pixel" if op.get_attr("half_pixel_centers") else "top_left"
            found.append((_RESIZES[op.type], "corners" if op.get_attr("align_corners") else grid))
    return sorted(found)


def _is_exact(op: Operation) -> bool:
    """On either grid, the same size is a copy, and so is the nearest neighbour at a whole factor."""
    sizes = list(zip(shape_of(op.inputs[0])[1:3], shape_of(op.outputs[0])[1:3]))
    is_nearest = _RESIZES[op.type] == "nearest"
    if len(sizes) < 2 or not all(before and after for before, after in sizes):
        return is_nearest and "up_sampling" in op.name
    return all(after % before == 0 if is_nearest else after == before for before, after in sizes)  # type: ignore[operator]


def _hard_sigmoids(ops: Iterable[Any]) -> list[str]:
    """Keras 2 clips 0.2 x + 0.5, and Keras 3 divides relu6(x + 3) by 6."""
    found = set()
    for op in ops:
        before = [tensor.op for tensor in op.inputs]
        if op.type in _ADDS and _takes(op, 0.5) and any(each.type == "Mul" and _takes(each, 0.2) for each in before):
            found.add("hard_sigmoid/5")
        if op.type == "Relu6" and before[0].type in _ADDS and _takes(before[0], 3.0):
            found.add("hard_sigmoid/6")
    return sorted(found)


def _takes(op: Operation, number: float) -> bool:
    values = (tf.get_static_value(tensor) for tensor in op.inputs if tensor.shape.ndims == 0)
    return any(value is not None and np.isclose(float(value), number, rtol=1e-3) for value in values)


def cross_entropy_in(ops: Iterable[Any]) -> str | None:
    """The kind of cross-entropy that these ops take from logits."""
    kinds = {op.type for op in ops}
    if "SparseSoftmaxCrossEntropyWithLogits" in kinds:
        return "sparse_categorical_crossentropy"
    if kinds & {"SoftmaxCrossEntropyWithLogits", "LogSoftmax"}:
        return "categorical_crossentropy"
    return "binary_crossentropy" if "Log1p" in kinds else None
