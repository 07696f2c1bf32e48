"""A map between weights of the old side and weights of the new side, and how values cross it."""

from __future__ import annotations

import functools
import operator
from dataclasses import dataclass, field
from typing import Dict, Mapping, Sequence, Tuple

import numpy as np
from numpy import ndarray

from ..._values.record import Record

Shapes = Dict[str, Tuple[int, ...]]
# An axis that holds flattened images side by side: the places and the channels of each. The old side has channels last.
Images = Tuple[Tuple[int, int], ...]


@dataclass(frozen=True)
class Pair(Record):
    """Mostly one weight on each side. In general the old weights are joined, rearranged, and split into the new ones.

    The fields come in the order in which they are applied. Axes count from the end.
    """

    old: Shapes
    new: Shapes
    joined_on: int = -1
    blocks: tuple[int, ...] = ()  # the new order of equal blocks of the last axis, such as gates
    offsets: tuple[float, ...] = ()  # added to each of those blocks, as for a forget bias that no old weight holds
    axes: tuple[int, ...] = ()  # a transposition
    split_on: int = -1
    rows: Images = ()  # these two are put channels first, before the transposition
    columns: Images = ()
    is_summed: bool = False  # the two new weights add up to the old ones, and only the first is ever written

    @property
    def is_plain(self) -> bool:
        return len(self.old) == len(self.new) == 1 and not (
            self.blocks or self.axes or self.rows or self.columns or self.offsets
        )

    def __str__(self) -> str:
        """As `--map` takes it."""
        blocks = f"[{','.join(map(str, self.blocks))}]" if self.blocks else ""
        offsets = f"+[{','.join(f'{offset:g}' for offset in self.offsets)}]" if self.offsets else ""
        return f"{'+'.join(self.old)}={'+'.join(self.new)}{blocks}{offsets}{'.T' if self.axes else ''}"

    def described(self) -> str:
        axes = {"rows": self.rows, "columns": self.columns}
        more = [f"{name} with channels first" for name, images in axes.items() if images]
        more += [f"axes {','.join(map(str, self.axes))}"] if len(self.axes) > 2 else []
        more += ["added up"] if self.is_summed else []
        return f"{self} ({'; '.join(more)})" if more else str(self)

    def to_new(self, values: Mapping[str, ndarray], own: Mapping[str, ndarray] | None = None) -> dict[str, ndarray]:
        """`own` has the new side's values of a summed pair."""
        whole = _joined([values[key] for key in self.old], self.joined_on)
        if self.blocks:
            whole = _in_order(whole, self.blocks)
        if self.offsets:
            whole = whole + self._offsets_for(whole)
        for axis, images in ((-2, self.rows), (-1, self.columns)):
            whole = whole.take(channels_first(images), axis) if images else whole
        if self.axes:
            whole = whole.transpose(self.axes)
        if self.is_summed:
            first, second = self.new
            return {first: whole - (own or {})[second], second: (own or {})[second]}
        if self._size_ratio == 2:
            whole = np.stack([whole, np.zeros_like(whole)])
        elif self._size_ratio == 0.5:
            whole = whole.sum(0)
        return _split(whole.reshape(joined_shape(self.new, self.split_on)), self.new, self.split_on, ())

    def to_old(self, values: Mapping[str, ndarray], *, are_gradients: bool = False) -> dict[str, ndarray]:
        """Gradients may have a leading axis of examples."""
        whole = _joined([values[key] for key in self.new], self.split_on)
        rows = whole.shape[: whole.ndim - len(next(iter(self.new.values())))]
        if self.is_summed:
            first, second = (values[key] for key in self.new)
            whole = (first if first.any() else second) if are_gradients else first + second
        elif self._size_ratio == 2:
            whole = whole[..., 0, :] if are_gradients else whole.sum(0)
        elif self._size_ratio == 0.5:
            whole = np.stack([whole, whole if are_gradients else np.zeros_like(whole)], -2)
        shape = joined_shape(self.old, self.joined_on)
        whole = whole.reshape(rows + (tuple(shape[axis] for axis in self.axes) or shape))
        if self.axes:
            whole = whole.transpose([*range(len(rows)), *(len(rows) + np.argsort(self.axes))])
        for axis, images in ((-2, self.rows), (-1, self.columns)):
            whole = whole.take(np.argsort(channels_first(images)), axis) if images else whole
        if self.offsets and not are_gradients:
            whole = whole - self._offsets_for(whole)
        if self.blocks:
            whole = _in_order(whole, np.argsort(self.blocks).tolist())
        return _split(whole, self.old, self.joined_on, rows)

    @property
    def _size_ratio(self) -> float:
        """It is 1, except that a GRU has either one row of biases, or two whose sum acts as that row."""
        old, new = (sum(int(np.prod(shape)) for shape in side.values()) for side in (self.old, self.new))
        return new / old if old else 1

    def _offsets_for(self, whole: ndarray) -> ndarray:
        return np.repeat(self.offsets, whole.shape[-1] // len(self.offsets)).astype(whole.dtype)


@dataclass(frozen=True)
class Plan(Record):
    """Pairs that the new side is told beforehand, since an earlier run has shown that its own first guess is wrong."""

    pairs: list[Pair] = field(default_factory=list)
    revised: list[str] = field(
        default_factory=list
    )  # the old keys that the first guess paired otherwise, or not at all
    noise: dict[str, int] = field(default_factory=dict)  # for a port's random calls: which of the possible layouts


def channels_first(images: Images) -> ndarray:
    """For each entry of such an axis with its channels first, where it lies with its channels last."""
    starts = np.cumsum([0, *(places * channels for places, channels in images)])
    return np.concatenate(
        [start + np.arange(np.prod(each)).reshape(each).T.ravel() for start, each in zip(starts, images)]
    )


def size_of(shape: Sequence[int]) -> int:
    return functools.reduce(operator.mul, shape, 1)


def joined_shape(shapes: Shapes, axis: int) -> tuple[int, ...]:
    whole = list(next(iter(shapes.values())))
    if len(shapes) > 1:
        whole[axis] = sum(shape[axis] for shape in shapes.values())
    return tuple(whole)


def _joined(arrays: Sequence[ndarray], axis: int) -> ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)


def _in_order(array: ndarray, blocks: Sequence[int]) -> ndarray:
    parts = np.split(array, len(blocks), -1)
    return np.concatenate([parts[at] for at in blocks], -1)


def _split(whole: ndarray, shapes: Shapes, axis: int, rows: tuple[int, ...]) -> dict[str, ndarray]:
    parts = [whole]
    if len(shapes) > 1:
        parts = np.split(whole, np.cumsum([shape[axis] for shape in shapes.values()])[:-1], axis)
    return {key: part.reshape(rows + shape) for (key, shape), part in zip(shapes.items(), parts)}
