"""The forms in which a port may hold an array of the old side's data."""

from __future__ import annotations

from typing import Callable, Iterator, NamedTuple

import numpy as np
from numpy import ndarray

from ..pairing.port_layouts import squeezed


class Form(NamedTuple):
    to_new: Callable[[ndarray], ndarray]
    to_old: Callable[[ndarray], ndarray]


def forms_of(old: ndarray, shape: tuple[int, ...]) -> Iterator[Form]:
    """Those that give it this shape, from the likeliest on."""
    same = tuple(range(old.ndim))
    is_square = old.ndim == 4 and old.shape == shape and old.shape[-1] > 1  # then the shape does not tell
    orders = [(0, old.ndim - 1, *same[1:-1]), (1, 0, *same[2:])] if old.ndim > 1 else []  # channels or time first
    found = False
    for axes in dict.fromkeys([*orders[:is_square], same, *orders]):
        if squeezed(old.transpose(axes).shape) == squeezed(shape):
            found = True
            yield _transposed(old.shape, axes, shape)
    if not found and old.size == np.prod(shape) and (old.shape[:1] == shape[:1] or shape == (old.size,)):
        yield from (_transposed(old.shape, axes, shape) for axes in dict.fromkeys([same, *orders[:1]]))
    if old.ndim > 1 and old.shape[-1] > 1 and old.size == np.prod(shape) * old.shape[-1] and _is_one_hot(old):
        yield Form(
            lambda each: each.argmax(-1).reshape(shape), lambda own: _one_hot(own, old.shape[-1]).reshape(old.shape)
        )


def _transposed(old: tuple[int, ...], axes: tuple[int, ...], new: tuple[int, ...]) -> Form:
    turned = [old[axis] for axis in axes]
    return Form(
        lambda each: each.transpose(axes).reshape(new), lambda own: own.reshape(turned).transpose(np.argsort(axes))
    )


def is_whole(array: ndarray) -> bool:
    return np.array_equal(array, np.rint(array))


def _is_one_hot(array: ndarray) -> bool:
    return bool(np.all((array == 0) | (array == 1)) and np.all(array.sum(-1) == 1))


def _one_hot(classes: ndarray, count: int) -> ndarray:
    return np.asarray(classes[..., None] == np.arange(count), np.float32)
