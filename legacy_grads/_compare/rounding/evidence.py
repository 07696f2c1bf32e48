"""Decides from measurements whether a difference is rounding, a fault, or cannot be told.

The best evidence is both sides in float64: rounding shrinks there, while a fault and an exact tie stay. Short of that,
a gap is compared with how far a side differs from itself.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from ..checks import tolerance
from ..records.row import Row
from .by_digits import judged_by_digits

# A tensor that float64 shrinks to this share of itself was rounding noise alone.
_SHRUNK = 1e-4
# Rounding may be this many times what a few samples of it showed. Beyond the second figure it is not rounding.
_WITHIN_SAMPLES, _BEYOND_SAMPLES = 4, 100
# Another order of rows is trusted to be exact only if it moves a tensor by less than this share.
_MOST_SPREAD = 0.05
# A kink of unknown size is not taken to move a tensor by more than this share.
_MOST_FROM_A_KINK = 0.1
_NO_DIGIT_RIGHT = 0.5


@dataclass(frozen=True)
class Measured:
    """One tensor on one side."""

    value: ndarray
    in_float64: ndarray | None = None
    has_narrow_ops: bool = False  # so that `in_float64` still holds some rounding
    spread: float | None = None  # the largest gap under another order of rows
    reach: ndarray | None = None  # how far each entry of `in_float64` moves with the branches taken at kinks

    @property
    def rounding(self) -> float | None:
        """The largest gap that rounding has been seen to make."""
        seen = [] if self.spread is None else [self.spread]
        if self.in_float64 is not None:
            seen.append(_gap(self.value, self.in_float64))
        return max(seen, default=None)


@dataclass(frozen=True)
class Suspect:
    """A tensor that differs by more than the tolerance."""

    row: Row
    old: Measured
    new: Measured
    precision: str
    scale: float  # what `row.error` is a share of
    layer_scale: float = 0.0  # of the other gradients of its layer
    model_scale: float = 0.0  # of all gradients
    is_target: bool = False

    @property
    def gap(self) -> float:
        return self.row.error * self.scale

    @property
    def allowed(self) -> float:
        return self.row.allowed * self.scale

    def with_status(self, status: str, detail: str) -> Row:
        """The row keeps the error that was measured first."""
        return dataclasses.replace(self.row, status=status, detail=detail)


def judged(suspect: Suspect) -> Row:
    return _by_float64(suspect) or _by_one_side_in_float64(suspect) or _by_row_order(suspect) or _unexplained(suspect)


def _by_float64(suspect: Suspect) -> Row | None:
    old, new = suspect.old, suspect.new
    if old.in_float64 is None or new.in_float64 is None:
        return None
    scale = max(tolerance.largest(old.in_float64), tolerance.largest(new.in_float64))
    gap = _gap(old.in_float64, new.in_float64)
    if scale <= _SHRUNK * suspect.scale and gap <= _SHRUNK * suspect.scale:
        return suspect.with_status("zero", f"rounding noise of {suspect.scale:.1e}; in float64 it is {scale:.1e}")
    scale = suspect.scale if suspect.is_target else scale
    if gap <= suspect.row.allowed * scale:
        return _excused(suspect, old.in_float64, f"in float64 the error is {gap / scale:.1e}")
    is_unchanged = _gap(old.value, old.in_float64) + _gap(new.value, new.in_float64) <= gap / 10
    if is_unchanged or not (old.has_narrow_ops or new.has_narrow_ops or np.isnan(gap)):
        return suspect.row
    return None


def _excused(suspect: Suspect, exact: ndarray, evidence: str) -> Row:
    """Unless one side computes the tensor well and the other loses it altogether: those two do not train alike."""
    errors = [_gap(side.value, exact) for side in (suspect.old, suspect.new)]
    if min(errors) <= suspect.allowed and max(errors) >= _NO_DIGIT_RIGHT * suspect.scale:
        side = "old" if errors[0] > errors[1] else "new"
        return suspect.with_status("unresolved", f"{evidence}, but in {suspect.precision} the {side} side loses it")
    return suspect.with_status("within noise", evidence)


def _by_one_side_in_float64(suspect: Suspect) -> Row | None:
    """Compares the side that has no float64 result with the other side's."""
    wide, other = (suspect.old, suspect.new) if suspect.new.in_float64 is None else (suspect.new, suspect.old)
    if wide.in_float64 is None or other.in_float64 is not None:
        return None
    name = "old" if wide is suspect.old else "new"
    noise = tolerance.largest(wide.value)
    # The terms that cancel are about noise / epsilon in size, and the tolerance is a share of those.
    most = noise * min(tolerance.RTOL[suspect.precision] / tolerance.EPSILON[suspect.precision], _BEYOND_SAMPLES)
    if tolerance.largest(wide.in_float64) <= _SHRUNK * noise and suspect.scale <= most:
        return suspect.with_status(
            "zero", f"rounding noise of {suspect.scale:.1e}; in float64 the {name} side's vanishes"
        )
    gaps = np.abs(other.value - wide.in_float64)
    if gaps.max() <= suspect.allowed:
        return _excused(
            suspect, wide.in_float64, f"with the {name} side in float64 it is {gaps.max() / suspect.scale:.1e}"
        )
    is_in_reach = wide.reach is not None and np.all(gaps <= suspect.allowed + _WITHIN_SAMPLES * wide.reach)
    if is_in_reach and not tolerance.are_proportional(wide.in_float64, other.value):
        return _excused(suspect, wide.in_float64, f"rounding at kinks moves the {name} side's entries as far")
    return None


def _by_row_order(suspect: Suspect) -> Row | None:
    """Both sides must show the noise, so that a fault which depends on the row cannot excuse itself."""
    old, new = suspect.old.rounding, suspect.new.rounding
    if old is None or new is None or (suspect.old.spread is None and suspect.new.spread is None):
        return None
    noise = min(old, new)
    if noise <= _MOST_SPREAD * suspect.scale:
        if suspect.gap <= suspect.allowed + _WITHIN_SAMPLES * noise:
            return suspect.with_status("within noise", f"each side differs from itself by {noise / suspect.scale:.1e}")
        return None
    is_all_noise = all(
        tolerance.largest(side.value) <= _WITHIN_SAMPLES * own for side, own in ((suspect.old, old), (suspect.new, new))
    )
    if is_all_noise and suspect.scale <= tolerance.RTOL[suspect.precision] * suspect.model_scale:
        return suspect.with_status(
            "zero", f"rounding noise of {suspect.scale:.1e}, which another order of rows changes"
        )
    return None


def _unexplained(suspect: Suspect) -> Row:
    """Nothing has excused it. It is a difference if no rounding that could have been missed is large enough."""
    old, new = suspect.old, suspect.new
    # Another order of rows cannot show this: it leaves the rounding of each term as it was.
    is_clearly_not_zero = any(
        side.in_float64 is not None
        and tolerance.largest(side.value) > _BEYOND_SAMPLES * _gap(side.value, side.in_float64)
        for side in (old, new)
    )
    if not (is_clearly_not_zero or suspect.is_target):
        by_digits = judged_by_digits(suspect.row, old.value, new.value, suspect.layer_scale, suspect.precision)
        if by_digits.status != "differs":
            return by_digits
    seen = [side.rounding for side in (old, new) if side.rounding is not None]
    reaches = [tolerance.largest(side.reach) for side in (old, new) if side.reach is not None]
    unmeasured = tolerance.EPSILON[suspect.precision] * suspect.scale
    is_beyond_rounding = suspect.gap > _BEYOND_SAMPLES * max([min(seen, default=0.0), *reaches, unmeasured])
    most = max(_MOST_FROM_A_KINK, 10 * tolerance.RTOL[suspect.precision])
    is_gross = suspect.row.error > most and suspect.gap > _WITHIN_SAMPLES * min(seen, default=0.0)
    # A kink moves some gradients' entries, but no forward value. In float64 one is too rare to count on.
    may_be_a_kink = not (
        suspect.is_target
        or suspect.precision == "float64"
        or reaches
        or tolerance.are_proportional(old.value, new.value)
    )
    if is_gross or (is_beyond_rounding and not may_be_a_kink):
        return suspect.row
    return suspect.with_status("unresolved", f"it may be rounding: {suspect.row.detail}")


def _gap(one: ndarray, other: ndarray) -> float:
    return float(np.abs(one.astype(np.float64) - other).max())
