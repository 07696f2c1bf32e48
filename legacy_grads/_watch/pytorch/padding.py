"""TensorFlow's SAME padding, in the place of what a convolution or a pooling of the port does."""

from __future__ import annotations

import math
from typing import Any, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._values.framework_types import Function
from .tape import Node


def as_same(node: Node) -> tuple[Function, str] | None:
    """The call as it is with that padding, and the code for it. None if it pads so already, or gives another size."""
    is_pooling = node.name.startswith(("max_pool", "avg_pool")) and len(node.shapes) == 1
    if not (is_pooling or node.name.startswith("conv")) or len(node.shapes[0]) < 3:
        return None
    rank = len(node.shapes[0]) - 2
    size = _each(node.argument(1, "kernel_size"), rank) if is_pooling else node.args[1].shape[2:]
    strides = _each(node.argument(2 if is_pooling else 3, "stride") or (size if is_pooling else 1), rank)
    own = node.argument(3 if is_pooling else 4, "padding", 0)
    if isinstance(own, str):
        return None
    if node.name.startswith("conv_transpose"):
        return _transposed(node, size, strides, _each(own, rank))
    dilations = _each(1 if is_pooling else node.argument(5, "dilation", 1), rank)
    before = _padded_by_hand(node, rank)
    lengths = [length - sum(ends) for length, ends in zip(node.args[0].shape[2:], before)]
    totals = [
        max((math.ceil(length / stride) - 1) * stride + (width - 1) * dilation + 1 - length, 0)
        for length, stride, width, dilation in zip(lengths, strides, size, dilations)
    ]
    same = [(total // 2, total - total // 2) for total in totals]
    is_same = same == [(first + each, last + each) for (first, last), each in zip(before, _each(own, rank))]
    has_size = tuple(math.ceil(length / stride) for length, stride in zip(lengths, strides)) == node.shapes[0][2:]
    if not has_size or (is_same and not (node.name.startswith("avg") and any(totals))):
        return None
    ends, unpadded = _flat(same), [-each for each in _flat(before)]
    function = node.function
    assert function is not None

    def convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None, *args: Any, **kwargs: Any) -> Tensor:
        return function(
            F.pad(F.pad(x, unpadded), ends), weight, bias, strides, 0, dilations, node.argument(6, "groups", 1)
        )

    def pool(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        x = F.pad(x, unpadded)
        if node.name.startswith("max"):
            return function(F.pad(x, ends, value=-math.inf), size, strides)
        return function(F.pad(x, ends), size, strides) / function(F.pad(torch.ones_like(x), ends), size, strides)

    code = f"x = F.pad(x, {tuple(ends)})"
    if node.name.startswith("max"):
        code = f'x = F.pad(x, {tuple(ends)}, value=float("-inf"))'
    elif is_pooling:
        code = f"x = pool(F.pad(x, {tuple(ends)})) / pool(F.pad(torch.ones_like(x), {tuple(ends)}))"
    return pool if is_pooling else convolve, code


def _transposed(
    node: Node, size: Sequence[int], strides: Sequence[int], own: Sequence[int]
) -> tuple[Function, str] | None:
    firsts = [max(width - stride, 0) // 2 for width, stride in zip(size, strides)]
    if firsts == list(own):
        return None
    crop = [slice(first, first + length) for first, length in zip(firsts, node.shapes[0][2:])]
    function = node.function
    assert function is not None

    def convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None, *args: Any, **kwargs: Any) -> Tensor:
        return function(x, weight, bias, strides, 0, 0, node.argument(6, "groups", 1))[(..., *crop)]

    return (
        convolve,
        f"x = layer(x)[..., {', '.join(f'{each.start}:{each.stop}' for each in crop)}]  # no output_padding",
    )


def _padded_by_hand(node: Node, rank: int) -> list[tuple[int, int]]:
    earlier = node.source.node if node.source is not None else None
    ends = list(earlier.args[1]) if earlier is not None and earlier.name == "pad" else []
    ends += [0] * (2 * rank - len(ends))
    return list(zip(ends[::2], ends[1::2]))[:rank][::-1]


def _flat(ends: Sequence[tuple[int, int]]) -> list[int]:
    """As `F.pad` takes them, from the last axis on."""
    return [each for pair in reversed(ends) for each in pair]


def _each(setting: Any, rank: int) -> tuple[int, ...]:
    values = tuple(setting) if isinstance(setting, (list, tuple)) else (setting,)
    return values * (rank // len(values))
