"""How PyTorch's ops lay out the numbers that TensorFlow's hold: transposed, fused, split, or with gates reordered."""

from __future__ import annotations

import itertools
import operator
import re
from typing import Iterator, Sequence

import numpy as np

from ..records.pairs import Pair, Shapes, joined_shape, size_of
from ..records.ports import BETA, BIAS, CELLS, CONVOLUTIONS, GRU, LSTM, Use
from ..records.steps import Weight

# By their number: PyTorch's order of the gates of TF 1's LSTM cell, and of those of Keras's GRU.
GATES = {4: (0, 2, 1, 3), 3: (1, 0, 2)}
_MOST_PARTS = 4


def squeezed(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def may_be(old_role: str, new_role: str) -> bool:
    return not old_role or not new_role or old_role == new_role or (old_role, new_role) == (BETA, BIAS)


def of_one(old: Weight, new: Weight, is_old_transposed: bool) -> Iterator[tuple[bool, Pair]]:
    """Each with whether it is what the two ops call for."""
    for is_usual, axes in _transpositions(old.shape, new, is_old_transposed):
        yield is_usual, Pair({old.key: old.shape}, {new.key: new.shape}, axes=axes)


def fused(olds: Sequence[Weight], new: Weight) -> Iterator[Pair]:
    """The first of these old kernels that together make the new one, in each order."""
    size = size_of(new.shape)
    for rank, axis in itertools.product(sorted({len(old.shape) for old in olds}), (-1, -2)):
        if rank == 3 and axis == -1 and _use(new).op not in CONVOLUTIONS:  # attention's heads come before their units
            continue
        parts: list[Weight] = []
        for old in (each for each in olds if len(each.shape) == rank and size_of(each.shape) < size):
            if _fits_with(old, parts, axis) and _may_grow_to(old.shape, axis, new) and len(parts) < _MOST_PARTS:
                parts.append(old)
                whole = joined_shape(_shapes(parts), axis)
                for is_usual, axes in _transpositions(whole, new, False):
                    for order in itertools.permutations(sorted(parts, key=_by_letter)) if is_usual else ():
                        yield Pair(_shapes(order), {new.key: new.shape}, axis, axes=axes)


def split(olds: Sequence[Weight], news: Sequence[Weight]) -> Iterator[Pair]:
    """The first old kernel, cut into the first new one and some of the others. TF 1's GRU cell has two for that."""
    old, first = olds[0], news[0]
    if len(old.shape) != 2 or len(first.shape) != 2:
        return
    candidate = [each for each in olds[1:] if each.shape == (old.shape[0], old.shape[1] // 2)][:1]
    axes = (1, 0) if _use(first).is_transposed else ()
    for joined in ([old], [old, *candidate]) if candidate else ([old],):
        whole = joined_shape(_shapes(joined), -1)[:: -1 if axes else 1]
        for axis in (axis for axis in (-1, -2) if first.shape[-3 - axis] == whole[-3 - axis]):
            alike = [each for each in news if len(each.shape) == 2 and _fits_with(each, [first], axis)]
            alike = [each for each in alike if _use(each).is_transposed == _use(first).is_transposed][:_MOST_PARTS]
            count = 1 + int(np.searchsorted(np.cumsum([each.shape[axis] for each in alike]), whole[axis]))
            if count > 1 and joined_shape(_shapes(alike[:count]), axis) == whole:
                parts = sorted(alike[:count], key=_by_letter)
                for order in [parts] if _use(first).op in CELLS else itertools.permutations(parts):
                    yield Pair(_shapes(joined), _shapes(order), -1, axes=axes, split_on=axis)


def of_biases(olds: Sequence[Weight], news: Sequence[Weight], kernel: Pair) -> Pair | None:
    old, new = (sum((size_of(each.shape)) for each in side) for side in (olds, news))
    is_summed = len(news) == 2 and new == 2 * old
    if not olds or not (old == new or is_summed) or len({len(each.shape) for each in olds}) > 1:
        return None
    axis = -2 if len(olds[0].shape) == 2 and kernel.joined_on == -2 else -1
    return Pair(_shapes(olds), _shapes(news), axis, kernel.blocks, columns=kernel.columns, is_summed=is_summed)


def gates_of(pair: Pair, old: Weight, use: Use) -> int:
    """How many the kernel holds, if it is a cell's and their order may differ."""
    names = f"{use.op} {old.key} {old.kind}".lower() if len(pair.old) <= 2 else ""
    gates = 4 if LSTM in names else 3 if GRU in names else 0
    is_cell = use.op in CELLS or "cell" in old.key or re.search("LSTM|GRU", old.kind)
    return gates if is_cell and gates and joined_shape(pair.old, pair.joined_on)[-1] % gates == 0 else 0


def reorders_gates(pair: Pair, old: Weight, use: Use) -> bool:
    """A cell that is written by hand mostly keeps the old order."""
    return use.op == (LSTM if _is_a_tf1_cell(pair, old, use) else GRU)


def adds_forget_bias(pair: Pair, old: Weight, use: Use) -> bool:
    """TF 1's cell adds 1 to its forget gate at each call."""
    return gates_of(pair, old, use) == 4 and _is_a_tf1_cell(pair, old, use)


def forget_bias(pair: Pair) -> tuple[float, ...]:
    return (0.0, 1.0, 0.0, 0.0) if pair.blocks else (0.0, 0.0, 1.0, 0.0)


def _is_a_tf1_cell(pair: Pair, old: Weight, use: Use) -> bool:
    """It has one kernel for its input and its state."""
    return len(pair.new) == 2 if use.op in CELLS else "cell" in old.key and not old.layer


def _transpositions(old: Sequence[int], new: Weight, is_old_transposed: bool) -> Iterator[tuple[bool, tuple[int, ...]]]:
    if size_of(old) != size_of(new.shape):
        return
    rank, use = len(old), _use(new)
    same = tuple(range(rank))
    turns = [same[cut:] + same[:cut] for cut in range(1, rank)]
    if use.op in CONVOLUTIONS and rank > 1:
        usual = [(rank - 1, rank - 2, *same[:-2]), (rank - 2, rank - 1, *same[:-2])]  # the second is depthwise
    elif use.is_transposed != is_old_transposed and rank > 1:
        usual = turns
    else:
        usual = [same]
    seen: set[tuple[int, ...]] = set()
    for axes in (*usual, same, *turns, *itertools.permutations(same if rank <= 5 else ())):
        order, shape = tuple(axis for axis in axes if old[axis] > 1), [old[axis] for axis in axes]
        is_merged = axes in usual and _merges_into(shape, new.shape)
        if order not in seen and len(axes) == rank and (is_merged or squeezed(shape) == squeezed(new.shape)):
            yield not seen and (axes in usual or use.op in CONVOLUTIONS), () if axes == same else axes
            seen.add(order)


def _merges_into(shape: Sequence[int], other: Sequence[int]) -> bool:
    return {*itertools.accumulate(other, operator.mul)} <= {1, *itertools.accumulate(shape, operator.mul)}


def _may_grow_to(old: Sequence[int], axis: int, new: Weight) -> bool:
    rest = (size_of(old)) // old[axis]
    grown = list(old)
    grown[axis] = (size_of(new.shape)) // rest
    return any(is_usual for is_usual, _ in _transpositions(grown, new, False))


def _fits_with(weight: Weight, others: Sequence[Weight], axis: int) -> bool:
    return len({(each.shape[:axis], each.shape[axis:][1:]) for each in (weight, *others)}) == 1


def _by_letter(weight: Weight) -> int:
    """Queries, keys and values are fused in that order."""
    words = re.findall("[a-z]+", weight.key.lower())
    names = ("w?q|quer(y|ies)", "w?k|keys?", "w?v|values?")
    return next((at for at, name in enumerate(names) if any(re.fullmatch(name, word) for word in words)), 0)


def _shapes(weights: Sequence[Weight]) -> Shapes:
    return {weight.key: weight.shape for weight in weights}


def _use(weight: Weight) -> Use:
    assert weight.use is not None
    return weight.use
