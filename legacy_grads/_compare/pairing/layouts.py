"""The ways in which a rewrite may lay the same numbers out otherwise: transposed, fused, split, or gates reordered."""

from __future__ import annotations

import dataclasses
import itertools
from typing import Collection, Iterator, Sequence

import numpy as np

from ..records.pairs import Pair
from ..records.steps import Weight

# By the number of gates: the order that Keras has those of TF 1's cells in. Each order is its own inverse.
_GATES = {4: (0, 2, 1, 3), 3: (1, 0, 2)}
# TF 1's cell adds 1 to its forget gate at each call, and Keras holds that in the bias.
_FORGET_BIAS, _WITHOUT_FORGET_BIAS = (0.0, 1.0, 0.0, 0.0), (0.0, 0.0, -1.0, 0.0)


def layout_of(
    old: Sequence[Weight], new: Sequence[Weight], blocks: tuple[int, ...] = (), is_transposed: bool = False
) -> Pair | None:
    """The pair that joins these old weights and splits them into these new ones; None if their shapes do not fit."""
    rank = len(old[0].shape)
    axes = (*range(rank - 2), rank - 1, rank - 2) if is_transposed else ()
    if is_transposed and rank < 2:
        return None
    for joined_on, split_on in itertools.product((-1, -2), repeat=2):
        whole = _joined_shape(old, joined_on)
        if not whole or (blocks and (sorted(blocks) != list(range(len(blocks))) or whole[-1] % len(blocks))):
            continue
        if (tuple(whole[axis] for axis in axes) or whole) == _joined_shape(new, split_on):
            shapes = [{weight.key: weight.shape for weight in side} for side in (old, new)]
            return Pair(shapes[0], shapes[1], joined_on, blocks, (), axes, split_on)
    return None


def rearranged(
    old: Sequence[Weight], new: Sequence[Weight], transposed: Sequence[Collection[str]]
) -> Iterator[list[Pair]]:
    """The ways to pair all these weights, which come in the same order on both sides. The likeliest comes first.

    `transposed` has each side's keys of those that their op takes transposed.
    """
    pairs = []
    for is_matrix in (True, False):
        ones, others = ([weight for weight in side if (len(weight.shape) > 1) == is_matrix] for side in (old, new))
        for olds, news in _runs_of_equal_size(ones, others):
            is_turned = (olds[0].key in transposed[0]) != (news[0].key in transposed[1])
            pair = layout_of(olds, news, (), is_turned) or layout_of(olds, news, (), not is_turned)
            if pair is not None:
                pairs.append(pair)
    if all(pair.is_plain for pair in pairs):
        return
    holders = {weight.key: weight.holder for weight in old}
    cells = {holders[key]: pair for pair in pairs if _gates_in(pair) for key in pair.old}
    if cells:
        for has_forget_bias in (True, False):
            yield [_as_in_keras(pair, cells.get(holders[next(iter(pair.old))]), has_forget_bias) for pair in pairs]
    yield pairs


def _joined_shape(weights: Sequence[Weight], axis: int) -> tuple[int, ...] | None:
    shapes = [list(weight.shape) for weight in weights]
    if min(map(len, shapes)) < -axis:
        return None
    length = sum(shape[axis] for shape in shapes)
    for shape in shapes:
        shape[axis] = length
    return tuple(shapes[0]) if shapes.count(shapes[0]) == len(shapes) else None


def _runs_of_equal_size(
    old: Sequence[Weight], new: Sequence[Weight]
) -> Iterator[tuple[Sequence[Weight], Sequence[Weight]]]:
    old_ends, new_ends = (np.cumsum([0, *(np.prod(weight.shape) for weight in side)]).tolist() for side in (old, new))
    cuts = [(old_ends.index(end), new_ends.index(end)) for end in sorted(set(old_ends) & set(new_ends))]
    for (old_start, new_start), (old_end, new_end) in zip(cuts, cuts[1:]):
        yield old[old_start:old_end], new[new_start:new_end]


def _gates_in(pair: Pair) -> int:
    """How many gates there are, if one side has a cell's kernel in two parts, for its input and its state; else 0."""
    for shapes, axis in ((pair.new, pair.split_on), (pair.old, pair.joined_on)):
        if len(shapes) == 2 and axis == -2 and not pair.axes:
            units, width = list(shapes.values())[1][-2:]
            return next((gates for gates in _GATES if gates * units == width), 0)
    return 0


def _as_in_keras(pair: Pair, cell: Pair | None, has_forget_bias: bool) -> Pair:
    """`cell` is the pair of the kernel of the same cell, if the weight belongs to one."""
    if cell is None:
        return pair
    gates, shapes = _gates_in(cell), list(pair.old.values())
    is_bias = len(shapes[0]) == 1 and sum(shape[0] for shape in shapes) == list(cell.new.values())[-1][-1]
    if not (is_bias or _gates_in(pair) == gates):
        return pair
    offsets: tuple[float, ...] = ()
    if is_bias and gates == 4 and has_forget_bias:
        offsets = _FORGET_BIAS if len(cell.new) == 2 else _WITHOUT_FORGET_BIAS
    return dataclasses.replace(pair, blocks=_GATES[gates], offsets=offsets)
