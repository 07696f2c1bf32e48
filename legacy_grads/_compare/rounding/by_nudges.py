"""Measures the rounding of a step, from how far the old side differs from itself under nudged weights.

A nudge of a few roundings flips the same kinks that another order of summing flips, and shows what cancels.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Callable, Sequence

from ..checks.tolerance import RTOL
from ..records.row import Row
from ..records.steps import GRADIENT
from ..sides import Launcher, Spreads

# As shares of a weight. A gap that only the last covers is too near to call.
NUDGES = (2.0**-21, 2.0**-18, 2.0**-15)
# For gradients in half precision: one rounding, and eight. A recording does not hold these.
COARSE_NUDGES = (2.0**-11, 2.0**-8, 2.0**-5)
_IN_HALF = {"float16": COARSE_NUDGES[:2], "bfloat16": COARSE_NUDGES[1:]}
_IN_OTHER_RUNS = 2.0**-19
_WITHIN_SAMPLES = 4
# A side that moves a tensor by more than this share says nothing about it, unless the tensor is all noise.
_MOST_SPREAD = {GRADIENT: 0.1}
_MOST_OTHER_SPREAD = 0.01
_NOISE = 1e-4  # as a share of the step's largest tensor of that kind
_GROSS = 0.1


def is_open(row: Row) -> bool:
    return row.status == "differs" and row.may_be_rounding


def is_plainly_different(rows: Sequence[Row]) -> bool:
    """So that no measurement could excuse the step."""
    failing = [row for row in rows if not row.ok]
    largest = max((row for row in rows if row.phase == GRADIENT), key=lambda row: row.scale, default=None)
    return any(not is_open(row) for row in failing) or (
        largest is not None and largest.error > _WITHIN_SAMPLES * _GROSS
    )


class ByNudges:
    def __init__(self, measures: Sequence[Callable[[], Spreads]]) -> None:
        """`measures` are those of `NUDGES`, and then of `COARSE_NUDGES`. One is taken only while a row is open."""
        self._measures = measures

    def judged(self, rows: Sequence[Row], is_limited: bool) -> list[Row]:
        rows = list(rows)
        measures = dict(zip((*NUDGES, *COARSE_NUDGES), self._measures))
        sizes = NUDGES if is_limited or len(measures) <= len(NUDGES) else _nudges_for(rows)
        for size in (size for size in sizes if size in measures):
            places = [
                at for at, row in enumerate(rows) if is_open(row) and (not is_limited or is_noise_sized(row, rows))
            ]
            spreads = measures[size]() if places else {}
            for at in places:
                rows[at] = _judged(rows[at], spreads.get(rows[at].name, 0.0), size, sizes, rows)
        return rows

    def advice(self, rows: Sequence[Row]) -> str:
        return (
            "To settle it, compare with a larger batch, or accept that much with --rtol. The old side's own result "
            "moves as far when its weights change by a few roundings."
        )


def is_noise_sized(row: Row, rows: Sequence[Row]) -> bool:
    return row.phase == GRADIENT and row.scale <= _NOISE * max(row.scale for row in rows if row.phase == GRADIENT)


def _nudges_for(rows: Sequence[Row]) -> Sequence[float]:
    """A step's precision shows in its tolerance. A kink that flips moves the gradients, and hardly anything else."""
    unsettled = list(filter(is_open, rows))
    for precision, sizes in _IN_HALF.items():
        if all(row.phase == GRADIENT and math.isclose(row.allowed, RTOL[precision]) for row in unsettled):
            return sizes
    return NUDGES


def _judged(row: Row, spread: float, size: float, sizes: Sequence[float], rows: Sequence[Row]) -> Row:
    if not row.gap <= row.allowed * row.scale + _WITHIN_SAMPLES * spread:
        return row
    share = spread / row.scale
    if is_noise_sized(row, rows) and share > _MOST_SPREAD[GRADIENT] and size != sizes[-1]:
        return dataclasses.replace(row, status="zero", detail=f"rounding noise of {row.scale:.1e}")
    if row.is_proportional and size != sizes[0]:
        return row
    evidence = f"the old side differs from itself by {share:.1e}"
    if row.is_proportional or size == sizes[-1] or share > _MOST_SPREAD.get(row.phase, _MOST_OTHER_SPREAD):
        return dataclasses.replace(row, status="unresolved", detail=f"it may be rounding: {evidence}")
    return dataclasses.replace(row, status="within noise", detail=evidence)


def from_other_runs(launcher: Launcher, steps: int, thins: bool = False) -> list[dict[str, float]]:
    """For a program whose steps cannot be taken again in place: it is run anew, beside two nudged copies of itself."""
    found = []
    with launcher.old_side((_IN_OTHER_RUNS, -_IN_OTHER_RUNS), thins) as (old, copies):
        for number in range(1, steps + 1):
            launcher.options.progress(f"Measuring the old side's rounding: step {number} of {steps}")
            step = old.next_step()
            if step is None:
                break
            spreads: dict[str, float] = {}
            for result in filter(None, [copy.follow(step) for copy in copies]):
                for row in result.rows:
                    spreads[row.name] = max(spreads.get(row.name, 0.0), row.gap if row.scale else 0.0)
            found.append(spreads)
    return found
