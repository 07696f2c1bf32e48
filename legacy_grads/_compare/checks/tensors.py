"""Compares any two results, tensor by tensor."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._values import names
from ..._values.gradients import UNKNOWN_TARGET, Gradients
from ...errors import RequestError
from ..records.row import Row
from ..report.public import Report
from ..rounding.by_digits import judged_by_digits
from . import tolerance

_ADVICE = (
    "Arrays cannot be computed again. Compare the models with lg.parity or lg.verify, which measure their rounding; "
    "or pass an atol above these gradients' size."
)


def compare(g_old: Any, g_new: Any, rtol: float | None = None, atol: float | None = None) -> Report:
    """Compares two sets of gradients that you already have.

    An entry may be off by `atol` plus `rtol` times the largest entry of its tensor.

    Args:
        g_old, g_new: each a `Gradients`, a dict of arrays, or a list of arrays.
        rtol: the relative tolerance. By default it follows the dtype, and is 1e-4 for float32.
        atol: the absolute tolerance. Without it, a tensor whose digits show it to be a sum that cancels counts as zero.

    Returns:
        A `Report`.

    Raises:
        lg.Error: if a tolerance is negative, or an argument does not hold arrays.

    Examples:
        >>> by_hand = {"dense/kernel": np.float32([[4], [8]]), "dense/bias": np.float32([4])}
        >>> lg.compare(by_hand, lg.gradients(model, x, y)).ok
        True
    """
    tolerance.require_tolerance("rtol", rtol)
    tolerance.require_tolerance("atol", atol)
    old, new = _arrays(g_old, like=g_new), _arrays(g_new, like=g_old)
    partners = names.pair(list(old), list(new))
    report = compare_paired(g_old, g_new, partners, rtol, atol)
    if atol is not None:
        return report
    scales = {key: max(tolerance.largest(old[key]), tolerance.largest(new[other])) for key, other in partners.items()}

    def judged(row: Row) -> Row:
        if row.status != "differs":
            return row
        arrays = old[row.name], new[partners[row.name]]
        precision = _precision(arrays, (g_old, g_new))
        return judged_by_digits(row, *arrays, tolerance.layer_scale(row.name, scales), precision)

    report = dataclasses.replace(report, rows=tuple(map(judged, report.rows)))
    return dataclasses.replace(report, _advice=_ADVICE) if report.verdict == "unresolved" else report


def compare_paired(
    g_old: Any, g_new: Any, partners: Mapping[str, str], rtol: float | None, atol: float | None
) -> Report:
    """`partners` gives the new side's key for each old one. Nothing is excused as rounding."""
    old, new = _arrays(g_old, like=g_new), _arrays(g_new, like=g_old)
    partners = {key: other for key, other in partners.items() if key in old and other in new}
    rows = []
    for key, array in old.items():
        if key not in partners:
            rows.append(Row(key, "missing", detail="only the old side has it"))
            continue
        other = new[partners[key]]
        default = tolerance.RTOL[_precision((array, other), (g_old, g_new))]
        rows.append(row_of(key, array, other, default if rtol is None else rtol, atol or 0.0))
    unpaired = set(new) - set(partners.values())
    rows += [Row(key, "missing", detail="only the new side has it") for key in new if key in unpaired]
    target = None
    if all(isinstance(each, Gradients) and each._of != UNKNOWN_TARGET for each in (g_old, g_new)):
        default = tolerance.target_rtol(tolerance.precision_of(g_old, g_new))
        target = _target_row(g_old, g_new, max(default, rtol or 0.0), atol or 0.0)
    return Report(_label(g_old), _label(g_new), tuple(rows), target)


def _precision(arrays: Sequence[ndarray], results: Sequence[Any]) -> str:
    return tolerance.coarsest(
        *(each.dtype for each in arrays), *(getattr(each, "_precision", None) for each in results)
    )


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
        return Row(key, "agrees", error, allowed / scale, scale=scale)
    at = np.unravel_index(gaps.argmax(), gaps.shape)
    count = int((gaps > allowed).sum())
    detail = f"{count} of {gaps.size} entries; worst at {list(map(int, at))}: {old[at]:.6g} against {new[at]:.6g}"
    return Row(key, "differs", error, allowed / scale, detail, scale=scale)


def _target_row(old: Gradients, new: Gradients, rtol: float, atol: float) -> Row:
    detail = f"{old.target:.7g} against {new.target:.7g}"
    if not (math.isfinite(old.target) and math.isfinite(new.target)):
        return Row(old._of, "not finite", detail=detail)
    scale = tolerance.target_scale(old, new) or 1.0
    error, allowed = abs(old.target - new.target) / scale, rtol + atol / scale
    return Row(old._of, "agrees" if error <= allowed else "differs", error, allowed, detail)
