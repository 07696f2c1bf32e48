"""Measures a side's own rounding. It is asked for only where two sides differ, and for a snapshot."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Callable, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ...._compare.checks import tolerance
from ...._compare.records.models import SecondLook, SharedData, Spread
from ...._values import nest
from ...._values.gradients import Gradients, with_arrays
from ...._values.selectors import Output
from ....errors import Error
from .in_float64 import Float64Calls

InFloat64 = Callable[[Float64Calls], Gradients]

_ROW_ORDERS = 4
_SHAKES = 12


def in_float64(first: Gradients, call: InFloat64, keys: Sequence[str]) -> SecondLook:
    """`first` is the result in the model's own precision."""
    precision = tolerance.precision_of(first)
    if precision == "float64":
        return SecondLook(obstacle="It computes in float64 already.")
    with contextlib.closing(Float64Calls(precision)) as calls:
        try:
            found = call(calls)
        except Error as error:
            return SecondLook(obstacle=str(error))
        return SecondLook(with_arrays(found, {key: found[key] for key in keys}), calls.narrow_ops)


def reach_of_kinks(start: Gradients, call: InFloat64, keys: Sequence[str]) -> Gradients:
    """How far each entry moves from `start`, the float64 result, as rounding picks other branches at the kinks."""
    reach = {key: np.zeros(start[key].shape) for key in keys}
    with contextlib.closing(Float64Calls("float32", shakes_kinks=True)) as calls:
        for _ in range(_SHAKES):
            moved = call(calls)
            reach = {key: np.maximum(gap, np.abs(moved[key] - start[key])) for key, gap in reach.items()}
    return with_arrays(start, reach)


def spread_over_row_orders(
    first: Gradients,
    call: Callable[[SharedData, Any], Gradients],
    data: SharedData,
    arguments: Mapping[str, Any],
    by_row: Sequence[str],
) -> Spread | None:
    """`call` takes the data and `of`, and `by_row` names the gradients that have a row for each row of the data.

    None if the order of the rows is more than rounding to this model, as it is to a stateful one.
    """
    sizes = [nest.leaves(x)[0].shape[0] for x, _, _ in data.batches]
    if max(sizes) == 1 or any(first[key].shape[:1] != (sum(sizes),) for key in by_row):
        return None
    random = np.random.RandomState(0)
    target, gaps = 0.0, dict.fromkeys(first, 0.0)
    for number in range(_ROW_ORDERS):
        orders = [random.permutation(size) if number else np.arange(size)[::-1] for size in sizes]
        whole = np.concatenate([start + order for start, order in zip(np.cumsum([0, *sizes]), orders)])
        batches = [_in_order(batch, order) for batch, order in zip(data.batches, orders)]
        found = call(SharedData(batches, data.is_stream), _for_rows(arguments.get("of"), whole))
        target = max(target, abs(found.target - first.target))
        for key, gap in gaps.items():
            expected = first[key][whole] if key in by_row else first[key]
            gaps[key] = max(gap, tolerance.largest(found[key] - expected))
    is_exact = target <= tolerance.target_rtol(tolerance.precision_of(first)) * tolerance.target_scale(first)
    return Spread(target, gaps) if is_exact else None


def _in_order(batch: tuple[Any, Any, Any], order: ndarray) -> tuple[Any, Any, Any]:
    return nest.map_leaves(lambda array: array[order], batch)


def _for_rows(of: Any, order: ndarray) -> Any:
    """A class for each row goes with its row."""
    if isinstance(of, Output) and isinstance(of.index, tuple):
        return dataclasses.replace(of, index=tuple(of.index[row] for row in order))
    return of
