"""Tells a fault from unlucky rounding, by comparing the two sides again at nearby weights.

Among millions of ReLUs and poolings a few sit at a kink or a tie, and two sides round them differently. That
can move a gradient by several percent. But it moves other entries at other weights, whereas a fault stays.
"""

from __future__ import annotations

import dataclasses
from typing import Any, Iterable, Iterator, Mapping

import numpy as np
from numpy import ndarray

from .._values import nest
from . import tolerance
from .records import SharedData
from .report import Report
from .report_contents import Row

# A snapshot holds gradients at these points, so a change to them needs a new version of its format.
_STEP_IN_LAST_BITS = 64
_IMAGE_STEP = 2.0**-7  # about one grey level: each pixel feeds many poolings, and all must come untied
_POINTS = 12
# A difference that keeps this share of its size for this many tries is a fault.
_PERSISTING_SHARE, _PERSISTING_TRIES = 0.9, 4
_NOTE = "'within noise': the entries that differ agree at nearby weights, as at a kink or a tie in pooling."


def may_be_rounding(report: Report) -> bool:
    return {row.status for row in report.rows if not row.ok} == {"differs"} and bool(report.target and report.target.ok)


def points(weights: Mapping[str, ndarray], data: SharedData | None) -> Iterator[tuple[dict[str, ndarray], Any]]:
    """Moved weights, each with the moved data or, if that stays, None. They are the same in every process."""
    random = np.random.RandomState(0)
    has_images = data is not None and any(array.ndim >= 4 for array in nest.leaves(data.batches[0][0]))
    for _ in range(_POINTS):
        moved = None
        if data is not None and has_images:
            batches = [(nest.map_leaves(lambda each: _moved_image(each, random), x), y, w) for x, y, w in data.batches]
            moved = SharedData(batches, data.is_stream)
        yield {key: _moved(value, random) for key, value in weights.items()}, moved


def gaps(old: ndarray, new: ndarray, scale: float | None = None) -> ndarray:
    """As a share of the tensors' largest entry."""
    scale = max(tolerance.largest(old), tolerance.largest(new)) if scale is None else scale
    return np.abs(old - new) / (scale or 1.0)


def without_rounding(report: Report, given: Mapping[str, ndarray], nearby: Iterable[Mapping[str, ndarray]]) -> Report:
    """The report, with each tensor excused in which every entry agrees at some of the nearby points.

    `given` has the gaps of the tensors that differ, and `nearby` the same at each point. A NaN is an unknown gap.
    """
    rows = {row.name: row for row in report.rows}
    least = dict(given)
    for tries, found in enumerate(nearby, 1):
        least = {key: np.fmin(so_far, found[key]) for key, so_far in least.items()}
        for key in [key for key in least if least[key].max() <= rows[key].allowed]:
            detail = f"{rows[key].error:.1e} at the given weights"
            rows[key] = Row(key, "within noise", float(least.pop(key).max()), rows[key].allowed, detail)
        persists = [gap.max() >= _PERSISTING_SHARE * rows[key].error for key, gap in least.items()]
        if not least or (all(persists) and tries >= _PERSISTING_TRIES):
            break
    is_excused = any(row.status == "within noise" for row in rows.values())
    return dataclasses.replace(report, rows=tuple(rows.values()), notes=report.notes + (_NOTE,) * is_excused)


def _moved(value: ndarray, random: np.random.RandomState) -> ndarray:
    """Zeros stay, so a side that treats an exact zero differently still shows."""
    if value.dtype.kind != "f":
        return value
    signs = 2 * random.randint(0, 2, value.shape, np.int8) - 1
    return np.asarray(value + value * signs * (_STEP_IN_LAST_BITS * np.finfo(value.dtype).eps), value.dtype)


def _moved_image(array: ndarray, random: np.random.RandomState) -> ndarray:
    """A flat patch ties its poolings at any weights. Other inputs may be ids or mask values, and must stay."""
    if array.ndim < 4:
        return array
    return array * (1 + _IMAGE_STEP * random.uniform(-1, 1, array.shape))
