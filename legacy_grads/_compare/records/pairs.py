"""A map between weights of the old side and weights of the new side, and how values cross it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Dict, Mapping, Sequence, Tuple

import numpy as np
from numpy import ndarray

from ..._values.record import Record

Shapes = Dict[str, Tuple[int, ...]]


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

    @property
    def is_plain(self) -> bool:
        return len(self.old) == len(self.new) == 1 and not (self.blocks or self.axes)

    def __str__(self) -> str:
        """As `--map` takes it."""
        blocks = f"[{','.join(map(str, self.blocks))}]" if self.blocks else ""
        offsets = f"+[{','.join(f'{offset:g}' for offset in self.offsets)}]" if self.offsets else ""
        return f"{'+'.join(self.old)}={'+'.join(self.new)}{blocks}{offsets}{'.T' if self.axes else ''}"

    def to_new(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        whole = _joined([values[key] for key in self.old], self.joined_on)
        if self.blocks:
            whole = _in_order(whole, self.blocks)
        if self.offsets:
            whole = whole + self._offsets_for(whole)
        if self.axes:
            whole = whole.transpose(self.axes)
        if self._size_ratio == 2:
            whole = np.stack([whole, np.zeros_like(whole)])
        elif self._size_ratio == 0.5:
            whole = whole.sum(0)
        return _split(whole, self.new, self.split_on, ())

    def to_old(self, values: Mapping[str, ndarray], *, are_gradients: bool = False) -> dict[str, ndarray]:
        """Gradients may have a leading axis of examples."""
        whole = _joined([values[key] for key in self.new], self.split_on)
        rows = whole.shape[: whole.ndim - len(next(iter(self.new.values())))]
        if self._size_ratio == 2:
            whole = whole[..., 0, :] if are_gradients else whole.sum(0)
        elif self._size_ratio == 0.5:
            whole = np.stack([whole, whole if are_gradients else np.zeros_like(whole)], -2)
        if self.axes:
            whole = whole.transpose([*range(len(rows)), *(len(rows) + np.argsort(self.axes))])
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
