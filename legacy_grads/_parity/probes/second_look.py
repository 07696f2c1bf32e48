"""Measures a side's own rounding. It is asked for only where two sides differ, and for a snapshot."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Callable, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._values import nest
from ..._values.gradients import Gradients, with_arrays
from ..._values.selectors import Output
from ...errors import Error
from .. import tolerance
from ..records import SecondLook, SharedData, Spread
from .in_float64 import Float64Calls, Nudge

InFloat64 = Callable[[Float64Calls], Gradients]

_ROW_ORDERS = 4
# A weight moves by this many units in its last place. That is a little more than a layer's own rounding.
_NUDGE_IN_LAST_PLACES, _NUDGES = 8, 12
_BELOW_ANY_ROUNDING = 1e-12  # a move this small changes a gradient only at an exact tie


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


def reach_of_rounding(first: Gradients, call: InFloat64, keys: Sequence[str]) -> Gradients:
    """How far each entry moves in float64 when the weights are off by float32's rounding, as it does at a kink.

    A tensor is left out if it depends on an exact tie, since any move would break that.
    """
    with contextlib.closing(Float64Calls("float32", rounds_decisions=False)) as calls:
        start = call(calls)

        def reach(share: float, tries: int) -> dict[str, ndarray]:
            largest = {key: np.zeros(start[key].shape) for key in keys}
            for seed in range(tries):
                calls.nudge = Nudge(share, seed)
                moved = call(calls)
                largest = {key: np.maximum(gap, np.abs(moved[key] - start[key])) for key, gap in largest.items()}
            return largest

        at_ties = reach(_BELOW_ANY_ROUNDING, _NUDGES)
        found = reach(_NUDGE_IN_LAST_PLACES * tolerance.EPSILON["float32"], _NUDGES)
    allowed = {key: tolerance.RTOL["float32"] * tolerance.largest(first[key]) for key in keys}
    return with_arrays(start, {key: found[key] for key in keys if at_ties[key].max() <= allowed[key]})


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
