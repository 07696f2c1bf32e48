"""Puts the old side's noise into the layout of the port's tensor."""

from __future__ import annotations

import itertools
from typing import Callable, Iterator

import numpy as np
from numpy import ndarray

from ..._compare.pairing.port_layouts import squeezed
from ..._compare.records.pairs import Images, channels_first
from . import uses
from .channels import channels_of, images_in
from .tape import Node


def layouts_of(
    noise: ndarray, shape: tuple[int, ...], node: Node, columns_of: Callable[[Node], Images], is_by_time: bool
) -> Iterator[ndarray]:
    """From the likeliest on. With `is_by_time`, the old side has drawn it a time step at a time."""
    source = node.source if node.source is not None and node.source.shape == shape else None
    images, channels = images_in(source, columns_of) if source else (), channels_of(source)
    last = (*shape[:1], *shape[2:], *shape[1:2])
    if images:
        yield noise.reshape(shape).take(channels_first(images), -1)
    elif channels and channels.axis == 1 and (noise.shape != shape or shape == last):
        yield np.moveaxis(noise.reshape(last), -1, 1)
    same = tuple(range(noise.ndim))
    time_first, from_last = (1, 0, *same[2:]), (0, noise.ndim - 1, *same[1:-1])
    # A recurrent layer has the time first inside, and the tensors around it mostly have not.
    orders = [time_first] if noise.ndim == 3 and bool(uses.cell_of(node.name)) != is_by_time else []
    orders += [from_last] if noise.ndim == 4 and not node.behind else []  # the data is images
    orders += [same, *([from_last, time_first] if noise.ndim > 1 else []), *itertools.permutations(same)]
    for order in dict.fromkeys(orders):
        if squeezed(noise.transpose(order).shape) == squeezed(shape):
            yield noise.transpose(order).reshape(shape)
    yield noise.reshape(shape)
    if node.name == "multi_head_attention_forward":  # the heads may come before the batch
        yield noise.reshape(node.args[4], -1, *shape[-2:]).swapaxes(0, 1).reshape(shape)
    elif len(shape) == 4:
        yield noise.reshape(shape[1], shape[0], *shape[2:]).swapaxes(0, 1)
