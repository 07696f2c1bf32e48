"""Names the arrays of a batch, as Keras hands it to `train_step`."""

from __future__ import annotations

from typing import Any, Callable, Iterable

import numpy as np
from numpy import ndarray

from ..._compare.records.steps import RATE
from ..._values.framework_types import Data

PARTS = ("x", "y", "sample_weight")


def parts_of(batch: Data) -> tuple[Data, Data, Data]:
    """Its x, y and sample weights."""
    x, y, weights = (*(batch if isinstance(batch, tuple) and len(batch) <= len(PARTS) else (batch,)), None, None)[:3]
    return x, y, weights


def named_leaves(batch: Data, flatten: Callable[[Data], list[Any]]) -> dict[str, Any]:
    """In the order of `flatten`, under names such as "x 0"."""
    names = [f"{name} {at}" for name, part in zip(PARTS, parts_of(batch)) for at in range(len(flatten(part)))]
    return dict(zip(names, flatten(batch)))


def of_skipped_step(arrays: dict[str, Any], rate: float | None) -> list[tuple[str, ndarray]]:
    """What is compared of a batch that is not trained on. `arrays` are its named leaves."""
    numbers = {name: each for name, each in arrays.items() if isinstance(each, ndarray) and each.dtype.kind in "fiub"}
    return [*((name.split()[0], each) for name, each in numbers.items()), *as_data([rate])]


def as_data(rates: Iterable[float | None]) -> list[tuple[str, ndarray]]:
    return [(RATE, np.array(rate)) for rate in rates if rate is not None]
