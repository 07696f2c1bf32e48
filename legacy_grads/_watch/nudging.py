"""Moves weights by a few roundings, to see how far a side then differs from itself."""

from __future__ import annotations

import dataclasses
from typing import Mapping

import numpy as np
from numpy import ndarray

from .._compare.records import sparse_rows
from .._compare.records.row import name_of
from .._compare.records.sparse_rows import SparseRows
from .._compare.records.steps import GRADIENT, LOSS, RETURNED, UPDATE, Gradient, Tensor
from .watched import WatchedStep

_MIXER = np.uint32(0x9E3779B1)
_LAST_BITS = 0xFF


def nudged(value: ndarray, size: float) -> ndarray:
    """Each entry's direction follows from its magnitude, so a tie stays a tie. Round numbers, as in a mask, stay."""
    bits = np.abs(value).astype(np.float32).view(np.uint32)
    with np.errstate(over="ignore"):
        direction = np.where((bits * _MIXER) >> np.uint32(31), 1, -1) * ((bits & _LAST_BITS) != 0)
    scale = size * np.finfo(value.dtype).eps / np.finfo(np.float32).eps
    return np.asarray(value + value * (direction * scale).astype(value.dtype))


def nudged_where_used(value: ndarray, size: float, gradient: Tensor | None) -> ndarray:
    """Of a table with a sparse gradient, a step reads only those rows."""
    if isinstance(gradient, SparseRows):
        return dataclasses.replace(gradient, values=nudged(value[gradient.rows], size)).dense(value)
    return nudged(value, size)


def gaps(one: WatchedStep, other: WatchedStep) -> dict[str, float]:
    """By the name of a row: how far apart two takes of one step are."""
    ones, others = _by_name(one), _by_name(other)
    pairs = {name: sparse_rows.aligned(ones[name], others[name]) for name in ones if name in others}
    return {name: float(np.abs(first - second).max(initial=0)) for name, (first, second, _) in pairs.items()}


def _by_name(step: WatchedStep) -> Mapping[str, Gradient]:
    return {
        LOSS: np.array(step.losses),
        **{name_of(key, GRADIENT): value for key, value in step.gradients.items()},
        **{name_of(f"output {at}", RETURNED): value for at, value in enumerate(step.returned or ())},
        **{name_of(key, UPDATE): value for key, value in step.after.items()},
    }
