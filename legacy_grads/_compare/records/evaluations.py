"""What a program computes between its steps: validation, predictions, metrics, and calls that train nothing."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Hashable, Iterable

import numpy as np
from numpy import ndarray

from ..._values.record import Record

# The kinds. The first four give a model's outputs.
PREDICT, CALL, RUN, FUNCTION, EVALUATE, VALIDATION = "predict", "call", "run", "function", "evaluate", "validation"
LAYER = "layer"  # the output of one that eager code has called by itself. A rewrite may cut its model otherwise
METRIC = "metric"  # the result of a metric object
METRICS = "metrics"  # of a batch that was trained on
MEANS = "means"  # of an epoch's training. Versions average otherwise, and each step has been compared
CALLBACKS = "callbacks"  # the settings of those that steer the training
# Of a port: what a model gives, a loss, and any other tensor that the program reads.
OUTPUT, LOSS_VALUE, READ = "output", "loss value", "read"


@dataclass(frozen=True)
class Evaluation(Record, tag="Evaluation"):
    kind: str
    line: str
    step: int  # how many the program has taken
    values: dict[str, ndarray]
    inputs: list[float] = field(default_factory=list)  # the sum of squares of each array that it was given
    cut: str = ""  # as in "8 of 90 batches of 32", if only those were evaluated
    sizes: dict[str, int] = field(default_factory=dict)  # of the values of which only a sample is kept

    def size_of(self, name: str) -> int:
        return self.sizes.get(name, self.values[name].size)

    def key_of(self, name: str) -> str:
        return name if self.kind == VALIDATION else f"{self.kind}/{name}"

    def thinned(self, most: int) -> Evaluation:
        large = {name: value for name, value in self.values.items() if value.size > most}
        values = {name: sample(value, most) if name in large else value.copy() for name, value in self.values.items()}
        return replace(self, values=values, sizes={name: value.size for name, value in large.items()})


@dataclass
class Reading:
    """One tensor that a port has computed from its weights."""

    kind: str
    line: str
    step: int
    value: ndarray
    series: Hashable  # the same for the batches of one evaluation
    rows: int
    inputs: list[float]
    in_training_mode: str  # the line of a dropout or a batch norm behind it that was
    has_gradients: bool
    is_of_step: bool  # whether its pass was trained on


def sample(value: ndarray, size: int) -> ndarray:
    """Half are entries, and half are means over runs of entries, which cover the rest."""
    flat = value.ravel()
    starts = np.linspace(0, flat.size, size // 2 + 1).astype(np.int64)
    means = np.add.reduceat(flat, starts[:-1], dtype=np.float64) / np.diff(starts)
    entries = flat[np.random.RandomState(0).randint(starts[:-1], starts[1:])]
    return np.concatenate([entries, means]).astype(np.result_type(value.dtype, np.float32))


def sum_of_squares(array: ndarray) -> float:
    flat = array.ravel()
    return float(np.einsum("i,i", flat, flat, dtype=np.float64))


def sums_of_squares(values: Iterable[object]) -> list[float]:
    """Of the arrays of numbers among them."""
    arrays = (each for each in values if isinstance(each, ndarray) and each.ndim and each.dtype.kind in "fiub")
    return sorted(map(sum_of_squares, arrays))
