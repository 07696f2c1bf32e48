"""How far two gradients may differ."""

from __future__ import annotations

import math
from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from ..._values.gradients import Gradients
from ...errors import RequestError

# As a share of a tensor's largest entry. From the coarsest dtype to the finest.
RTOL = {"bfloat16": 1e-1, "float16": 2e-2, "float32": 1e-4, "float64": 1e-10}
EPSILON = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "float64": 2.0**-52}
# Some versions of Keras average even a float64 loss in float32.
_FINEST_TARGET_RTOL = 1e-6


def require_tolerance(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, (int, float, np.number)) and 0 <= value < math.inf):
        raise RequestError(f"`{name}` must be a number of at least 0, but got {value!r}.")


def coarsest(*dtypes: Any) -> str:
    names = {str(dtype) for dtype in dtypes}
    return next((name for name in RTOL if name in names), "float64")


def largest(array: ndarray) -> float:
    """The largest finite magnitude."""
    return float(np.abs(array[np.isfinite(array)].astype(np.float64)).max(initial=0))


def precision_of(*results: Gradients) -> str:
    """The coarsest dtype that they were computed in."""
    dtypes = [array.dtype for result in results for array in result.values()]
    return coarsest(*dtypes, *(result._precision for result in results))


def target_rtol(precision: str) -> float:
    return max(RTOL[precision], _FINEST_TARGET_RTOL)


def target_scale(*results: Gradients) -> float:
    """A sum of outputs may cancel. Its gradients tell the size of its parts."""
    parts = [largest(array) for result in results if result._of != "loss" for array in result.values()]
    return max([*parts, *(abs(result.target) for result in results)])


def layer_scale(key: str, scales: Mapping[str, float]) -> float:
    """The scale of the other gradients of the same layer, which are sums of the same terms; 0 if it has none."""
    layer = key.rpartition("/")[0]
    return max(
        (scale for other, scale in scales.items() if other != key and other.rpartition("/")[0] == layer), default=0.0
    )


def are_proportional(old: ndarray, new: ndarray) -> bool:
    """Whether most entries stand in one ratio, which rounding does not bring about."""
    old, new = old.astype(np.float64).ravel(), new.astype(np.float64).ravel()
    both = (old != 0) & (new != 0)
    if both.sum() < 3:
        return False
    ratios = np.sort(new[both] / old[both])
    middle = ratios[len(ratios) // 2]
    return bool(np.mean(np.abs(ratios - middle) < 1e-2 * min(abs(middle - 1), abs(middle))) > 0.75)
