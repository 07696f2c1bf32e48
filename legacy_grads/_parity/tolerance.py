"""How far two gradients may differ, and when one is nothing but rounding noise."""

from __future__ import annotations

import math
from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from ..errors import RequestError

# As a share of a tensor's largest entry. From the coarsest dtype to the finest.
RTOL = {"bfloat16": 1e-1, "float16": 2e-2, "float32": 1e-4, "float64": 1e-10}
# A sum that cancels keeps at most this share of its mantissa's bits.
_BITS_LEFT_BY_CANCELLATION = 0.7


def require_tolerance(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, (int, float, np.number)) and 0 <= value < math.inf):
        raise RequestError(f"`{name}` must be a number of at least 0, but got {value!r}.")


def coarsest(*dtypes: Any) -> str:
    names = {str(dtype) for dtype in dtypes}
    return next((name for name in RTOL if name in names), "float64")


def largest(array: ndarray) -> float:
    """The largest finite magnitude."""
    return float(np.abs(array[np.isfinite(array)].astype(np.float64)).max(initial=0))


def surrounding_scale(key: str, scales: Mapping[str, float]) -> float:
    """The scale of what cancels in a tensor: that of its layer's other gradients or, with none, of all others."""
    others = {other: scale for other, scale in scales.items() if other != key}
    layer = key.rpartition("/")[0]
    siblings = [scale for other, scale in others.items() if other.rpartition("/")[0] == layer]
    return max(siblings or others.values(), default=0.0)


def is_rounding_noise(old: ndarray, new: ndarray, around: float, dtype: str) -> bool:
    """Whether both are what remains of a sum that cancels, like the gradient of a bias before batch normalisation.

    Being tiny is not enough: a true gradient of 1e-9 that doubles must count. Noise also either has
    lost most of its bits, or is unrelated on the two sides.
    """
    if max(largest(old), largest(new)) > RTOL[dtype] * around:
        return False
    return (_has_lost_bits(old) and _has_lost_bits(new)) or _are_unrelated(old, new)


def _has_lost_bits(array: ndarray) -> bool:
    if array.dtype.kind != "f":
        return False
    mantissas, _ = np.frexp(array.astype(np.float64))
    kept = mantissas * 2.0 ** int(_BITS_LEFT_BY_CANCELLATION * np.finfo(array.dtype).nmant)
    return bool(np.all(kept == np.round(kept)))


def _are_unrelated(old: ndarray, new: ndarray) -> bool:
    """False if one is all zeros, or if most entries stand in one ratio."""
    old, new = old.astype(np.float64).ravel(), new.astype(np.float64).ravel()
    both = (old != 0) & (new != 0)
    if not both.any():
        return bool(old.any() and new.any())
    ratios = new[both] / old[both]
    middle = np.sort(ratios)[len(ratios) // 2]
    return bool(np.mean(np.abs(ratios - middle) <= 1e-2 * abs(middle)) <= 0.5)
