"""Follows the axis of a convolution's channels through a pass. PyTorch has it first, and TensorFlow last."""

from __future__ import annotations

from typing import Callable, NamedTuple

import numpy as np
import torch

from ..._compare.records.pairs import Images
from .tape import TURNS, Node, Result

PRODUCTS = (
    "linear",
    "matmul",
    "__rmatmul__",
    "mm",
    "bmm",
    "addmm",
    "baddbmm",
    "mv",
    "einsum",
    "tensordot",
    "_sparse_mm",
)
_RESHAPES = ("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "view_as", "reshape_as")
_OVER_CHANNELS = ("batch_norm", "instance_norm", "group_norm")
_MOST_STEPS_BACK = 40


class Channels(NamedTuple):
    axis: int
    size: int
    places: int = 1  # of each channel within that axis, once it is flattened


def takes_images(node: Node) -> bool:
    return node.name.startswith("conv") or (node.name in _OVER_CHANNELS and len(node.shapes[0]) > 2)


def channels_of(result: Result | None, steps: int = _MOST_STEPS_BACK) -> Channels | None:
    if result is None or not steps:
        return None
    node, after = result.node, result.shape
    if takes_images(node):
        return Channels(1, after[1]) if after[1] > 1 else None
    found = None if _mixes(node) else channels_of(node.source, steps - 1)
    if found is None or node.source is None:
        return None
    before = node.source.shape
    if node.name in _RESHAPES:
        stride = found.places * _size(before[found.axis + 1 :])
        axes = [axis for axis in range(len(after)) if _size(after[axis + 1 :]) <= stride < _size(after[axis:])]
        return Channels(axes[0], found.size, stride // _size(after[axes[0] + 1 :])) if axes else None
    if node.name in TURNS and node.function is not None:
        lengths = node.function(
            torch.empty(tuple(range(len(before))), device="meta"), *node.args[1:], **node.kwargs
        ).shape
        return found._replace(axis=lengths.index(found.axis))
    return found._replace(size=after[found.axis] // found.places) if len(after) == len(before) else None


def images_in(result: Result, columns_of: Callable[[Node], Images]) -> Images:
    """Of its last axis. `columns_of` gives those that a product's outputs are known to be."""
    origin, width = _before_elementwise(result), result.shape[-1] if result.shape else 1
    if origin.node.name in PRODUCTS:
        return columns_of(origin.node)
    if origin.node.name in ("cat", "concat", "concatenate"):
        parts = origin.node.argument(0, "tensors")
        if sum(each.shape[-1] for each in parts) == width:
            images = [isinstance(each, Result) and images_in(each, columns_of) for each in parts]
            whole = tuple(image for each, its in zip(parts, images) for image in its or [(each.shape[-1], 1)])
            return whole if any(images) else ()
    found = channels_of(result)
    is_flat = found is not None and found.axis == len(result.shape) - 1 and found.size * found.places == width
    return ((found.places, found.size),) if found and is_flat and found.places > 1 else ()


def unflattened_for(node: Node) -> tuple[Node, Images] | None:
    """For a call that takes images: the product whose outputs were reshaped into them."""
    result = node.source
    while result is not None and result.node.name not in (*_RESHAPES, *TURNS) and not _mixes(result.node):
        result = None if takes_images(result.node) else result.node.source
    if result is None or result.node.name not in _RESHAPES or result.node.source is None or len(result.shape) < 3:
        return None
    origin, image = _before_elementwise(result.node.source), (_size(result.shape[2:]), result.shape[1])
    is_one_image = origin.shape[-1:] == (_size(image),) and min(image) > 1
    return (origin.node, (image,)) if origin.node.name in PRODUCTS and is_one_image else None


def _before_elementwise(result: Result) -> Result:
    while not _mixes(result.node) and result.node.name not in TURNS and not takes_images(result.node):
        source = result.node.source
        if source is None or source.shape != result.shape:
            break
        result = source
    return result


def _mixes(node: Node) -> bool:
    return node.name in PRODUCTS or node.name.startswith(("lstm", "gru", "rnn_", "multi_head", "embedding"))


def _size(shape: tuple[int, ...]) -> int:
    return int(np.prod(shape))
