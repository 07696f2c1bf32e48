"""Measures the rounding of one gradient: both sides take a second look at the tensors that differ, in float64."""

from __future__ import annotations

import dataclasses
from typing import Mapping, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ..._values.gradients import Gradients
from ..._values.names import listed
from ..checks import tolerance
from ..options import Options
from ..pairing.models import Matching
from ..records.models import SecondLook
from ..records.row import Row
from ..sides import NewModel, OldModel
from . import evidence
from .evidence import Measured, Suspect


class _Measurements(NamedTuple):
    """All that is known of one side, in the old side's shapes."""

    first: Gradients
    look: SecondLook
    reach: Mapping[str, ndarray] = {}

    def of_gradient(self, key: str) -> Measured:
        wide, spread = self.look.in_float64, self.look.spread
        return Measured(
            self.first[key],
            None if wide is None else wide[key],
            bool(self.look.narrow_ops),
            None if spread is None else spread.gradients[key],
            self.reach.get(key),
        )

    def of_target(self) -> Measured:
        wide, spread = self.look.in_float64, self.look.spread
        return Measured(
            np.array([self.first.target]),
            None if wide is None else np.array([wide.target]),
            bool(self.look.narrow_ops),
            None if spread is None else spread.target,
        )


class InFloat64:
    def __init__(
        self,
        sides: tuple[OldModel, NewModel],
        gradients: tuple[Gradients, Gradients],
        matching: Matching,
        target: Row | None,
        options: Options,
    ) -> None:
        """`gradients` are those of the first look, in the old side's shapes."""
        self._old_side, self._new_side = sides
        self._old = _Measurements(gradients[0], SecondLook())
        self._new = _Measurements(gradients[1], SecondLook())
        self._matching = matching
        self._target = target
        self._progress = options.progress
        self._is_limited = options.rtol is not None
        self._partners = matching.partners(list(gradients[0]), list(gradients[1]))
        self._precision = tolerance.precision_of(*gradients)
        self._scales = {
            key: max(tolerance.largest(gradients[0][key]), tolerance.largest(gradients[1][other]))
            for key, other in self._partners.items()
        }

    def without_measuring(self, rows: Sequence[Row]) -> tuple[Row, ...]:
        """For sides that are known to differ. It only keeps sums that cancel out of the count."""
        return tuple(new if new.ok else old for old, new in zip(rows, self._verdicts(rows, self._is_limited)))

    def judged(self, rows: Sequence[Row], is_limited: bool) -> list[Row]:
        self._progress("Taking a second look, to tell rounding from a fault")
        keys = [row.key for row in rows if row.status == "differs" and row is not self._target]
        wait_for_old = self._old_side.start_second_look(keys)
        look = self._new_side.second_look(self._matching.own_keys(self._partners[key] for key in keys))
        if look.in_float64 is not None:
            look = dataclasses.replace(look, in_float64=self._matching.in_old_shapes(look.in_float64))
        self._old, self._new = self._old._replace(look=wait_for_old()), self._new._replace(look=look)
        verdicts = self._verdicts(rows, is_limited)
        if not is_limited and self._measure_reach([row.key for row in verdicts if row.key in keys and not row.ok]):
            return self._verdicts(rows, is_limited)
        return verdicts

    def _measure_reach(self, keys: list[str]) -> bool:
        """Where one side alone runs in float64, the other may have rounded a kink the other way."""
        has_float64 = [side.look.in_float64 is not None for side in (self._old, self._new)]
        if not keys or has_float64[0] == has_float64[1]:
            return False
        if self._precision != "float32":  # in half precision, rounding at kinks reaches as far as a fault does
            return False
        if has_float64[0]:
            self._old = self._old._replace(reach=self._old_side.reach_of_kinks(keys))
        else:
            reach = self._new_side.reach_of_kinks(self._matching.own_keys(self._partners[key] for key in keys))
            self._new = self._new._replace(reach=self._matching.in_old_shapes(reach))
        return True

    def _verdicts(self, rows: Sequence[Row], is_limited: bool) -> list[Row]:
        verdicts = [evidence.judged(self._suspect(row)) if row.status == "differs" else row for row in rows]
        return [old if is_limited and new.status != "zero" else new for old, new in zip(rows, verdicts)]

    def _suspect(self, row: Row) -> Suspect:
        if row is self._target:
            scale = tolerance.target_scale(self._old.first, self._new.first)
            return Suspect(row, self._old.of_target(), self._new.of_target(), self._precision, scale, is_target=True)
        key, scales = row.key, self._scales
        sides = self._old.of_gradient(key), self._new.of_gradient(self._partners[key])
        return Suspect(
            row, *sides, self._precision, scales[key], tolerance.layer_scale(key, scales), max(scales.values())
        )

    def advice(self, rows: Sequence[Row]) -> str:
        reasons = []
        for name, look in (("old", self._old.look), ("new", self._new.look)):
            if look.in_float64 is None:
                reasons.append(f"The {name} side was not run again in float64. {look.obstacle}")
            elif look.narrow_ops:
                reasons.append(f"On the {name} side, {listed(list(look.narrow_ops))} cannot run in float64.")
        if not reasons:
            reasons.append("The sides agree in mathematics, but one may overflow, underflow or cancel.")
        error = max(row.error for row in rows if not row.ok)
        return (
            f"{' '.join(reasons)} Compare on other data: a kink moves, and a fault stays. "
            f"Or, if an error of {error:.1e} does not matter to you, allow it with --rtol or --atol."
        )
