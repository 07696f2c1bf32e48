"""Moves weights by a few roundings, to see how far a side then differs from itself."""

from __future__ import annotations

from typing import Mapping

import numpy as np
from numpy import ndarray

from .._compare.records.row import name_of
from .._compare.records.steps import GRADIENT, LOSS, RETURNED, UPDATE
from .steps import WatchedStep

_MIXER = np.uint32(0x9E3779B1)
_LAST_BITS = 0xFF


def nudged(value: ndarray, size: float) -> ndarray:
    """Each entry's direction follows from its magnitude, so a tie stays a tie. Round numbers, as in a mask, stay."""
    bits = np.abs(value).astype(np.float32).view(np.uint32)
    with np.errstate(over="ignore"):
        direction = np.where((bits * _MIXER) >> np.uint32(31), 1, -1) * ((bits & _LAST_BITS) != 0)
    scale = size * np.finfo(value.dtype).eps / np.finfo(np.float32).eps
    return np.asarray(value + value * (direction * scale).astype(value.dtype))


def gaps(one: WatchedStep, other: WatchedStep) -> dict[str, float]:
    """By `Row.name`: how far apart two takes of one step are."""
    ones, others = _by_name(one), _by_name(other)
    return {name: float(np.abs(ones[name] - others[name]).max(initial=0)) for name in ones if name in others}


def _by_name(step: WatchedStep) -> Mapping[str, ndarray]:
    gradients = step.gradients
    return {
        LOSS: np.array(step.losses),
        **{name_of(key, GRADIENT): value for key, value in gradients.items()},
        **{name_of(f"output {at}", RETURNED): value for at, value in enumerate(step.returned or ())},
        **{name_of(key, UPDATE): value for key, value in step.after.items() if key not in gradients},
    }
