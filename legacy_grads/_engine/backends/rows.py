"""Runs a program of one row on each row of a batch. Every array of the outcome gains a leading axis."""

from __future__ import annotations

import contextlib
import logging
from typing import Any, Callable, Iterable, Iterator, Sequence

import numpy as np

from ..._tensorflow import graph_walk
from ..._tensorflow.core import is_out_of_memory, tf
from ..._values import nest
from ..._values.batch import Batch
from .interface import ChunkResult, FlatProgram, Layout, Program, RowMapping

OneRow = Callable[["list[Any]"], "list[Any]"]


class RowByRow:
    """Takes the first of `ways` that can be built, runs, and agrees with `one_row`. The last resort is Python."""

    def __init__(self, one_row: Program, ways: Sequence[RowMapping]) -> None:
        self.one_row = one_row
        self.seeds = getattr(one_row, "seeds", ())
        self._ways = list(ways)
        self.proven: FlatProgram | None = None

    def __call__(self, batch: Batch) -> tuple[ChunkResult, Layout]:
        if self.proven is not None:
            return self.proven(batch)
        count = len(nest.leaves(batch.x)[0])
        while self._ways and count > 1:
            try:
                with _log_quieted():
                    program = self._ways[0].build()
                found = program(batch)
            except Exception as error:  # an op that cannot be mapped; a real fault shows again below
                if is_out_of_memory(error):
                    raise
            else:
                if not self._ways[0].rewrites_ops or self._is_right(found[0], batch, count - 1):
                    self.proven = program
                    return found
            del self._ways[0]
        return self._in_python(batch, count)

    def settle(self, sample: Batch) -> None:
        """Picks the way now, on two rows."""
        if self.proven is None and self._ways:
            self(nest.map_leaves(lambda array: array[[0, -1]] if array.ndim else array, sample))

    def _is_right(self, found: ChunkResult, batch: Batch, at: int) -> bool:
        """TensorFlow rewrites each op to vectorise it, and one row shows whether that kept its meaning."""
        expected = nest.leaves(self.one_row(_row(batch, at))[0]._replace(values={}))  # a value may be text
        mapped = nest.leaves(found._replace(values={}))
        pairs = [(np.asarray(one, np.float64), every[at]) for one, every in zip(expected, mapped)]
        coarse = any(each.dtype.itemsize < 4 and each.dtype.kind != "b" for _, each in pairs)
        return all(
            one.shape == np.shape(other)
            and np.allclose(one, other, 0, (3e-2 if coarse else 1e-3) * np.abs(one).max(initial=0), equal_nan=True)
            for one, other in pairs
        )

    def _in_python(self, batch: Batch, count: int) -> tuple[ChunkResult, Layout]:
        first, layout = self.one_row(_row(batch, 0))
        stacked = nest.map_leaves(lambda array: np.empty((count, *np.shape(array)), np.asarray(array).dtype), first)
        whole, values = nest.leaves(stacked), nest.leaves(batch)
        for at in range(count):
            if at and isinstance(self.one_row, FlatProgram):
                found = self.one_row.run([each[at : at + 1] if each.ndim else each for each in values])
            else:
                found = nest.leaves(self.one_row(_row(batch, at))[0] if at else first)
            for every, one in zip(whole, found):
                every[at] = one
        return stacked, layout


def _row(batch: Batch, at: int) -> Batch:
    return nest.map_leaves(lambda array: array[at : at + 1] if array.ndim else array, batch)


def can_vectorise(ops: Iterable[Any]) -> bool:
    """Whether the ops have no loop, branch or state. Vectorised, rows could share a branch or a random draw."""
    kinds = {kind for op in ops for kind in graph_walk.op_types(op)}
    return not any(
        graph_walk.is_random(kind) or graph_walk.is_control_flow(kind) or "PyFunc" in kind or kind.startswith("Assign")
        for kind in kinds
    )


def vectorised(one_row: OneRow, tensors: Sequence[Any]) -> list[Any]:
    return tf.vectorized_map(*_mapped(one_row, tensors))


def looped(one_row: OneRow, tensors: Sequence[Any], dtypes: list[Any], in_turn: bool) -> list[Any]:
    return tf.map_fn(*_mapped(one_row, tensors), dtypes, parallel_iterations=1 if in_turn else 16)


def _mapped(one_row: OneRow, tensors: Sequence[Any]) -> tuple[OneRow, list[Any]]:
    """The loss scale has no rows, and is the same for all."""

    def step(parts: list[Any]) -> list[Any]:
        given = iter(parts)
        return list(one_row([tensor if tensor.shape.ndims == 0 else next(given) for tensor in tensors]))

    return step, [tf.expand_dims(tensor, 1) for tensor in tensors if tensor.shape.ndims != 0]


@contextlib.contextmanager
def _log_quieted() -> Iterator[None]:
    """TensorFlow logs a warning for each op that it vectorises with a loop."""
    logger = logging.getLogger("tensorflow")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
