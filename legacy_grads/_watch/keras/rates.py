"""Finds an optimizer's rate, to tabulate it over the steps to come. So a schedule is compared before it acts."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Optional, Sequence, Tuple

import numpy as np
from numpy import ndarray

from ..._compare.checks.schedules import BY_STEP, RATE_STEPS, SETTABLE
from ..._keras.layer_tree import is_variable
from ..._values.framework_types import Optimizer, Variable

Table = Optional[Tuple[str, ndarray]]  # its kind, and the rate at each of `RATE_STEPS`

_NAMES = ("_learning_rate", "learning_rate", "_lr", "lr")


def rate_of(optimizer: Optimizer) -> Any:
    """A number, a variable, a tensor or a schedule; None if it has none."""
    for holder in (optimizer, *(vars(optimizer).get(name) for name in ("inner_optimizer", "_optimizer", "optimizer"))):
        held = {**getattr(holder, "__dict__", {}), **getattr(holder, "_hyper", {})}
        for name in _NAMES:
            if held.get(name) is not None:
                return held[name]
    return None


def value_of(optimizer: Optimizer, read: Callable[[Variable], float]) -> float | None:
    """Of a rate that is a plain number or a variable, and does not decay."""
    rate = rate_of(optimizer)
    decay = getattr(optimizer, "initial_decay", 0) or getattr(optimizer, "_initial_decay", 0)
    if decay or (isinstance(getattr(optimizer, "decay", 0), float) and optimizer.decay):
        return None
    if is_variable(rate):
        return read(rate)
    return float(rate) if isinstance(rate, (int, float)) else None


def table_of(optimizer: Optimizer, value: float | None, tabulate: Callable[[Any], Sequence[float]]) -> Table:
    """`value` is that of `value_of`. `tabulate` calls a schedule at each of `RATE_STEPS`."""
    rate = rate_of(optimizer)
    if value is not None:
        is_settable = is_variable(rate) or hasattr(optimizer, "_hyper")
        return SETTABLE if is_settable else BY_STEP, np.full(len(RATE_STEPS), value)
    if any(base.__name__ == "LearningRateSchedule" for base in type(rate).__mro__):
        with contextlib.suppress(Exception):  # the program's own schedule may need eager mode, or a variable
            return BY_STEP, np.array(tabulate(rate), np.float64)
    return None


def named(tables: Sequence[Table]) -> dict[str, ndarray]:
    """For the optimizers that have taken steps. Empty unless each one's rate is known."""
    found = {f"{table[0]} {at}": table[1] for at, table in enumerate(tables) if table}
    return found if len(found) == len(tables) else {}
