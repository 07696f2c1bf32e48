"""Compares the numbers of one step: values, gradients and updates."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

import numpy as np
from numpy import ndarray

from ..records import sparse_rows
from ..records.pairs import Pair
from ..records.row import Row
from ..records.sparse_rows import SparseRows
from ..records.steps import GRADIENT, INPUT, LOSS, MOVES, UPDATE, Gradient, Mismatch, Tensor, Thinned
from ..stored import thinning
from . import tolerance
from .bias import Bias

# An optimizer keeps its rate in float32 even for float64 weights.
_FINEST_RTOL = 1e-6
_ROUNDINGS = 4
# An optimizer such as Adam turns a gradient's relative gap into one of its update, and keeps it in its state.
_MOST_GAIN = 4
_HALF = ("bfloat16", "float16")
_CANCELLED = 0.1  # a sum below this share of its terms is too coarse to show a bias


class Checks:
    def __init__(self, rtol: float | None, atol: float | None) -> None:
        self.precision = "float32"
        self._rtol = rtol
        self._atol = atol or 0.0
        self._squared_gaps: dict[str, ndarray] = {}  # of each entry of a gradient, as shares of it, over all steps
        self._squared_gap_in_norm = 0.0
        self._floors: dict[str, float] = {}
        self._largest_updates: dict[str, float] = {}
        self._ratios_of_gradients: dict[str, float] = {}
        self._terms: dict[str, float] = {}  # in half precision: how large the terms of the loss and each gradient are
        self._steps = 0
        self._bias = Bias()

    @property
    def rtol(self) -> float:
        return max(tolerance.RTOL[self.precision], _FINEST_RTOL) if self._rtol is None else self._rtol

    def mismatches(self) -> list[Mismatch]:
        """Over all steps so far. A tolerance that the user gives accepts them."""
        return self._bias.mismatches(self.precision) if self._rtol is None and not self._atol else []

    def allow_for_offsets(self, pair: Pair) -> None:
        """A weight that the new side holds with an offset is rounded there as coarsely as the offset is."""
        if pair.offsets or pair.is_summed:
            floor = _ROUNDINGS * tolerance.EPSILON["float32"] * max(map(abs, pair.offsets), default=1.0)
            self._floors.update(dict.fromkeys(pair.old, floor))

    def values(self, phase: str, key: str, old: ndarray, new: ndarray) -> Row:
        old, new = _real(old).ravel(), _real(new).ravel()
        scale = max(_largest(old), _largest(new))
        if not math.isfinite(scale):
            return _not_finite(phase, key, old)
        gap, allowed = _largest(new - old), self.rtol * scale + self._atol
        check = Row(key, "agrees", gap / (scale or 1), allowed / (scale or 1), scale=scale, phase=phase)
        if phase == LOSS and self.precision in _HALF:
            terms = self._terms[key] = max(scale, self._terms.get(key, 0.0))
            if scale > _CANCELLED * terms:
                self._bias.add_size(LOSS, self._steps + 1, old, new)
        if gap <= allowed:
            return check
        terms = self._terms.get(key, 0.0) if phase in (LOSS, GRADIENT) and self._rtol is None else 0.0
        if gap <= allowed + tolerance.EPSILON[self.precision] * terms:
            return dataclasses.replace(check, status="within noise", detail=f"one rounding of terms of {terms:.2g}")
        return _differing(check, old, new, may_be_rounding=True)

    def gradients(self, pairs: dict[str, tuple[Tensor, Gradient]]) -> list[Row]:
        checks, norms = [], np.zeros(2)
        self._steps += bool(pairs)
        is_half = self.precision in _HALF
        if is_half:
            self._note_terms(pairs)
        for key, (old, new) in pairs.items():
            ones, others, at = _entries_of_gradients(old, new)
            found = [self.values(GRADIENT, key, ones, others)]
            if isinstance(old, Thinned) and old.sums is not None:
                found.append(self.values(GRADIENT, key, old.sums, thinning.sums(sparse_rows.dense(new))))
            checks.append(max(found, key=lambda each: (not each.ok, each.error)))
            if math.isfinite(checks[-1].error) and not key.startswith(INPUT):
                own_norms = np.array([np.linalg.norm(ones), np.linalg.norm(others)], np.float64)
                norms += own_norms**2
                self._ratios_of_gradients[key] = float(own_norms[1] / own_norms[0]) if own_norms[0] else 0.0
                if is_half and ones.size > 1 and checks[-1].scale > _CANCELLED * self._terms[key]:
                    self._bias.add_size(GRADIENT, self._steps, ones, others)
                shares = (others - ones) / np.maximum(np.maximum(np.abs(ones), np.abs(others)), np.float32(1e-37))
                if key not in self._squared_gaps:
                    self._squared_gaps[key] = np.zeros(new.size, np.float32)
                self._squared_gaps[key][at] += shares * shares + np.float32(_share_apart(*own_norms) ** 2)
        in_norm = _share_apart(*np.sqrt(norms)) ** 2  # clipping by norm hands it on to every entry
        if all(row.ok for row in checks):
            self._squared_gap_in_norm += in_norm
        else:  # a fault must not excuse the updates of other models
            for key in pairs.keys() & self._squared_gaps.keys():
                self._squared_gaps[key] += np.float32(in_norm)
        if (
            is_half
            and pairs
            and all(map(_has_overflowed, zip(*(_entries_of_gradients(*pair)[:2] for pair in pairs.values()))))
        ):
            # A loss scale then skips the step. If it does not, the updates are not finite either.
            overflowed = Row("", "within noise", 0.0, self.rtol, "the step overflows on both sides", GRADIENT)
            return [
                dataclasses.replace(overflowed, key=row.key) if row.status == "not finite" else row for row in checks
            ]
        return checks

    def _note_terms(self, pairs: dict[str, tuple[Tensor, Gradient]]) -> None:
        """A sum is rounded as its terms are, however far they cancel. In half precision no nudge is coarse enough to
        measure that. But the terms show in the other gradients of its layer, and in its own at earlier steps."""
        scales = {key: tolerance.largest(_entries_of_gradients(*pair)[0]) for key, pair in pairs.items()}
        for key, scale in scales.items():
            beside = tolerance.layer_scale(key, scales) if "/" in key else 0.0
            self._terms[key] = max(scale, beside, self._terms.get(key, 0.0))

    def updates(self, triples: dict[str, tuple[ndarray, Tensor, ndarray]], layers: dict[str, str]) -> list[Row]:
        """Each triple has a weight at the start, and after the old and the new side's step."""
        with_gradient = [key for key in triples if key in self._squared_gaps]
        checks = {key: self.update(UPDATE, key, *triples[key]) for key in with_gradient}
        others = [key for key in triples if key not in checks]
        for key in others:
            start = triples[key][0]
            # A target network copies the gaps that were excused in the weights it follows.
            copied = [
                checks[each].gap for each in with_gradient if checks[each].ok and triples[each][0].shape == start.shape
            ]
            # A batch's mean may cancel. Its rounding is that of its variance, in the same layer.
            siblings = [triples[each] for each in others if each != key and layers[key] and layers[each] == layers[key]]
            floors = [_ROUNDINGS * _epsilon(start) * _largest(each[2]) for each in siblings]
            checks[key] = self.update(UPDATE, key, *triples[key], floor=max([0.0, *copied, *floors]))
        return [checks[key] for key in triples]

    def update(self, phase: str, key: str, start: ndarray, old: Tensor, new: ndarray, floor: float = 0.0) -> Row:
        epsilon = _epsilon(start)
        old, at = _entries_of_weight(old, start, new)
        start, new = _real(start.ravel()[at]), _real(new.ravel()[at])
        ones, others = old - start, new - start
        scale = max(_largest(ones), _largest(others))
        if not math.isfinite(scale):
            return _not_finite(phase, key, old)
        gaps, allowed = np.abs(new - old), self.rtol * scale + self._atol
        check = Row(key, "agrees", _largest(gaps) / (scale or 1), allowed / (scale or 1), scale=scale, phase=phase)
        largest = self._largest_updates[key] = max(scale, self._largest_updates.get(key, 0.0))
        has_gradient = phase == UPDATE and key in self._squared_gaps
        if has_gradient and self.precision in _HALF and ones.size > 1:
            self._bias.add_size(UPDATE, self._steps, ones, others, self._ratios_of_gradients[key])
        if check.gap <= allowed:
            return check
        beyond = (
            gaps
            - (allowed + floor + self._floors.get(key, 0.0))
            - _ROUNDINGS * epsilon * np.maximum(np.abs(start), np.abs(old))
        )
        if beyond.max() <= 0:
            if has_gradient and key not in self._floors:
                self._bias.add_gaps(start, new - old)
            return dataclasses.replace(check, status="within noise", detail="the weights' own rounding")
        if has_gradient:
            gains = _MOST_GAIN * np.sqrt(self._squared_gaps[key][at] + np.float32(self._squared_gap_in_norm))
            if np.all((gains >= 1) | (beyond <= gains * largest)) and ones.any() == others.any():
                return dataclasses.replace(check, status="within noise", detail="the gaps in its gradient explain it")
            if np.all(gains[beyond > 0] >= 1):  # noise on one side, and exactly zero on the other
                return dataclasses.replace(check, status="within noise", detail="its gradient is only rounding")
        if phase == UPDATE and ones.any() != others.any():
            detail = f"only the {'old' if ones.any() else 'new'} side moves it"
            return dataclasses.replace(check, phase=MOVES, status="differs", detail=detail, slope=float(others.any()))
        return _differing(check, ones, others, may_be_rounding=phase == UPDATE and not has_gradient)


def _entries_of_gradients(old: Tensor, new: Gradient) -> tuple[ndarray, ndarray, ndarray | slice]:
    """Those that are compared, and their flat places."""
    if isinstance(old, Thinned):
        sampled = thinning.places(new.size)
        return _real(old.sample), _real(sparse_rows.dense(new).ravel()[sampled]), sampled
    ones, others, at = sparse_rows.aligned(old, new)
    return _real(ones), _real(others), at


def _entries_of_weight(old: Tensor, start: ndarray, new: ndarray) -> tuple[ndarray, ndarray | slice]:
    """The old side's entries that are compared, and their flat places. They cover all that either side has moved."""
    if isinstance(old, Thinned):
        return _real(old.sample), thinning.places(new.size)
    if isinstance(old, SparseRows):
        rows = np.union1d(old.rows, sparse_rows.changed_rows(start, new))
        return _real(old.at(rows, start)).ravel(), sparse_rows.places_of(rows, start.shape)
    return _real(old).ravel(), slice(None)


def _real(array: ndarray) -> ndarray:
    is_wide = array.dtype.itemsize > 4 or array.dtype.kind != "f"
    return np.asarray(array, np.float64 if is_wide else np.float32)


def _epsilon(weight: ndarray) -> float:
    return float(np.finfo(weight.dtype).eps)


def _largest(array: ndarray) -> float:
    """Infinite if any entry is not finite."""
    largest = float(np.abs(array).max(initial=0))
    return math.inf if math.isnan(largest) else largest


def _has_overflowed(gradients: Sequence[ndarray]) -> bool:
    return not all(np.isfinite(gradient).all() for gradient in gradients)


def _share_apart(one: float, other: float) -> float:
    return abs(one - other) / max(one, other) if 0 < max(one, other) < math.inf else 0.0


def _not_finite(phase: str, key: str, old: ndarray) -> Row:
    return Row(
        key,
        "not finite",
        detail=f"NaN or infinite on the {'new' if np.isfinite(old).all() else 'old'} side",
        phase=phase,
    )


def _differing(check: Row, old: ndarray, new: ndarray, *, may_be_rounding: bool) -> Row:
    old, new = old.astype(np.float64), new.astype(np.float64)
    slope = float(new @ old / (old @ old)) if old.any() else 0.0
    rest = np.linalg.norm(new - slope * old)
    is_proportional = (
        old.size > 2 and slope != 0 and rest <= min(0.05 * np.linalg.norm(new - old), 0.3 * np.linalg.norm(new))
    )
    worst = int(np.abs(new - old).argmax())
    detail = f"{slope:.4g} times the old side's" if is_proportional else f"{old[worst]:.6g} against {new[worst]:.6g}"
    return dataclasses.replace(
        check,
        status="differs",
        detail=detail,
        slope=slope,
        is_proportional=bool(is_proportional),
        may_be_rounding=may_be_rounding,
    )
