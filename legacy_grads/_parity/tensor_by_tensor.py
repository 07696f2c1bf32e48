"""Holds any two results against each other."""

from __future__ import annotations

import math
from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from .._values import names
from .._values.gradients import UNKNOWN_TARGET, Gradients
from ..errors import RequestError
from . import tolerance
from .report import Report
from .report_contents import Row

# Some versions of Keras average even a float64 loss in float32.
_FINEST_TARGET_RTOL = 1e-6


def compare(g_old: Any, g_new: Any, rtol: float | None = None, atol: float | None = None) -> Report:
    """Compares two `Gradients`, dicts of arrays, or lists of arrays.

    An entry may be off by `atol` plus `rtol` times its tensor's largest entry. By default `rtol` follows the
    dtype, and in place of `atol` a tensor that is only rounding noise on both sides counts as zero.
    """
    tolerance.require_tolerance("rtol", rtol)
    tolerance.require_tolerance("atol", atol)
    old, new = _arrays(g_old, like=g_new), _arrays(g_new, like=g_old)
    return compare_paired(g_old, g_new, names.pair(list(old), list(new)), rtol, atol)


def compare_paired(
    g_old: Any, g_new: Any, partners: Mapping[str, str], rtol: float | None, atol: float | None
) -> Report:
    """`partners` gives the new side's key for each old one."""
    old, new = _arrays(g_old, like=g_new), _arrays(g_new, like=g_old)
    partners = {key: other for key, other in partners.items() if key in old and other in new}
    scales = {key: max(tolerance.largest(old[key]), tolerance.largest(new[other])) for key, other in partners.items()}
    precisions = [getattr(each, "_precision", None) for each in (g_old, g_new)]
    rows = []
    for key, array in old.items():
        if key not in partners:
            rows.append(Row(key, "missing", detail="only the old side has it"))
            continue
        other = new[partners[key]]
        dtype = tolerance.coarsest(array.dtype, other.dtype, *precisions)
        row = row_of(key, array, other, tolerance.RTOL[dtype] if rtol is None else rtol, atol or 0.0)
        may_be_noise = row.status in ("agrees", "differs") and atol is None
        if may_be_noise and tolerance.is_rounding_noise(array, other, tolerance.surrounding_scale(key, scales), dtype):
            row = Row(key, "zero", 0.0, row.allowed, f"only rounding noise, up to {scales[key]:.1e}")
        rows.append(row)
    unpaired = set(new) - set(partners.values())
    rows += [Row(key, "missing", detail="only the new side has it") for key in new if key in unpaired]
    target = None
    if all(isinstance(each, Gradients) and each._of != UNKNOWN_TARGET for each in (g_old, g_new)):
        dtype = tolerance.coarsest(*(array.dtype for array in (*old.values(), *new.values())), *precisions)
        target = _target_row(
            g_old, g_new, max(tolerance.RTOL[dtype], rtol or 0.0, _FINEST_TARGET_RTOL), atol or 0.0, scales
        )
    return Report(_label(g_old), _label(g_new), tuple(rows), target)


def _label(result: Any) -> str:
    return str(result.runtime) if isinstance(result, Gradients) else "arrays"


def _arrays(result: Any, like: Any) -> dict[str, ndarray]:
    if isinstance(result, (list, tuple)):
        keys = list(like) if isinstance(like, Mapping) and len(like) == len(result) else range(len(result))
        result = dict(zip(keys, result))
    if not isinstance(result, Mapping):
        raise RequestError(
            f"Cannot compare a {type(result).__name__}. Pass Gradients, or a dict or list of arrays; "
            "open a saved result with lg.load."
        )
    arrays = {str(key): np.asarray(value) for key, value in result.items() if value is not None}
    for key, array in arrays.items():
        if array.dtype.kind not in "fiu":
            raise RequestError(f"{key!r} holds {array.dtype} values. Pass dense arrays of numbers.")
    return {key: array for key, array in arrays.items() if array.size}


def row_of(key: str, old: ndarray, new: ndarray, rtol: float, atol: float) -> Row:
    if old.shape != new.shape:
        return Row(key, "other shape", detail=f"{old.shape} against {new.shape}")
    broken = [side for side, array in (("old", old), ("new", new)) if not np.isfinite(array).all()]
    if broken:
        return Row(key, "not finite", detail=f"NaN or infinity on the {' and the '.join(broken)} side")
    scale = max(tolerance.largest(old), tolerance.largest(new))
    if scale == 0:
        return Row(key, "zero", 0.0, rtol)
    gaps = np.abs(old.astype(np.float64) - new.astype(np.float64))
    allowed = atol + rtol * scale
    error = float(gaps.max()) / scale
    if gaps.max() <= allowed:
        return Row(key, "agrees", error, allowed / scale)
    at = np.unravel_index(gaps.argmax(), gaps.shape)
    count = int((gaps > allowed).sum())
    detail = f"{count} of {gaps.size} entries; worst at {list(map(int, at))}: {old[at]:.6g} against {new[at]:.6g}"
    return Row(key, "differs", error, allowed / scale, detail)


def _target_row(old: Gradients, new: Gradients, rtol: float, atol: float, scales: Mapping[str, float]) -> Row:
    detail = f"{old.target:.7g} against {new.target:.7g}"
    if not (math.isfinite(old.target) and math.isfinite(new.target)):
        return Row(old._of, "not finite", detail=detail)
    # A sum of outputs may cancel. Its gradients tell the size of its parts.
    parts = 0.0 if old._of == "loss" else max(scales.values(), default=0.0)
    scale = max(abs(old.target), abs(new.target), parts) or 1.0
    error, allowed = abs(old.target - new.target) / scale, rtol + atol / scale
    return Row(old._of, "agrees" if error <= allowed else "differs", error, allowed, detail)
