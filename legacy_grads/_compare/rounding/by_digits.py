"""Recognises a sum that cancels by its digits alone, where a side cannot be run again.

The gradient of a bias before batch normalisation is one: zero in mathematics, and rounding noise in practice.
"""

from __future__ import annotations

import dataclasses

import numpy as np
from numpy import ndarray

from ..checks import tolerance
from ..records.row import Row

# What is left of a sum that cancels ends in zero bits: it fills at most this share of its mantissa.
_BITS_LEFT = 0.7
_MOST_ENTRIES = 0.75
_UNRELATED_FROM = 0.1  # two samples of noise have no digit in common


def judged_by_digits(row: Row, old: ndarray, new: ndarray, layer_scale: float, precision: str) -> Row:
    """For a row that differs. Being tiny is no excuse: a true gradient of 1e-9 that doubles is a difference."""
    scale = max(tolerance.largest(old), tolerance.largest(new))
    if scale > tolerance.RTOL[precision] * layer_scale or tolerance.are_proportional(old, new):
        return row
    if precision in ("float32", "float64") and _has_lost_bits(old) and _has_lost_bits(new):
        return dataclasses.replace(row, status="zero", detail=f"a sum that cancels, up to {scale:.1e}")
    if row.error < _UNRELATED_FROM or not (old.any() and new.any()):
        return row
    return dataclasses.replace(
        row, status="unresolved", detail=f"it is at most {scale:.1e}, and may be a sum that cancels"
    )


def _has_lost_bits(array: ndarray) -> bool:
    if array.dtype.kind != "f":
        return False
    mantissas, _ = np.frexp(array[array != 0].astype(np.float64))
    shifted = mantissas * 2.0 ** int(_BITS_LEFT * np.finfo(array.dtype).nmant)
    return bool(np.sum(shifted == np.round(shifted)) >= _MOST_ENTRIES * shifted.size)
