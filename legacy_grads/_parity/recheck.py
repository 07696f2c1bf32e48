"""Takes a second look at the tensors that differ, on both sides, and has each of them judged."""

from __future__ import annotations

import dataclasses
from typing import Mapping, NamedTuple

import numpy as np
from numpy import ndarray

from .._values.gradients import Gradients
from .._values.names import listed
from .._worker.peer import Peer
from . import rounding, tolerance
from .matching import Matching
from .options import Options
from .probes.subjects import ComparedSubject
from .records import SecondLook
from .report import Report
from .report_contents import Row
from .rounding import Measured, Suspect
from .sides import OldSide


class _Evidence(NamedTuple):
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


class Recheck:
    def __init__(
        self,
        sides: tuple[OldSide, Peer],
        gradients: tuple[Gradients, Gradients],
        matching: Matching,
        options: Options,
    ) -> None:
        """`gradients` are those of the first look, in the old side's shapes."""
        self._old_side, self._new_side = sides
        self._old = _Evidence(gradients[0], SecondLook())
        self._new = _Evidence(gradients[1], SecondLook())
        self._matching = matching
        self._options = options
        self._partners = matching.partners(list(gradients[0]), list(gradients[1]))
        self._precision = tolerance.precision_of(*gradients)
        self._scales = {
            key: max(tolerance.largest(gradients[0][key]), tolerance.largest(gradients[1][other]))
            for key, other in self._partners.items()
        }

    def without_measuring(self, report: Report) -> Report:
        """For sides that are known to differ. It only keeps sums that cancel out of the count."""
        rows = [self._judged(row) for row in report.rows]
        return dataclasses.replace(report, rows=tuple(new if new.ok else old for old, new in zip(report.rows, rows)))

    def measured(self, report: Report) -> Report:
        self._options.progress("Taking a second look, to tell rounding from a fault")
        keys = [row.name for row in report.rows if row.status == "differs"]
        wait_for_old = self._old_side.start_second_look(keys)
        look = self._new_side.ask(ComparedSubject.second_look, [self._partners[key] for key in keys])
        if look.in_float64 is not None:
            look = dataclasses.replace(look, in_float64=self._matching.in_old_shapes(look.in_float64))
        self._old, self._new = self._old._replace(look=wait_for_old()), self._new._replace(look=look)
        result = self._with_verdicts(report)
        if not result.ok and self._measure_reach([row.name for row in result.rows if row.name in keys and not row.ok]):
            result = self._with_verdicts(report)
        return dataclasses.replace(result, _advice=self._advice(result)) if result.verdict == "unresolved" else result

    def _measure_reach(self, keys: list[str]) -> bool:
        """Where one side alone runs in float64, the other may have rounded a kink the other way."""
        has_float64 = [side.look.in_float64 is not None for side in (self._old, self._new)]
        if not keys or self._options.rtol is not None or has_float64[0] == has_float64[1]:
            return False
        if self._precision != "float32":  # in half precision, rounding at kinks reaches as far as a fault does
            return False
        if has_float64[0]:
            self._old = self._old._replace(reach=self._old_side.reach_of_kinks(keys))
        else:
            reach = self._new_side.ask(ComparedSubject.reach_of_kinks, [self._partners[key] for key in keys])
            self._new = self._new._replace(reach=self._matching.in_old_shapes(reach))
        return True

    def _with_verdicts(self, report: Report) -> Report:
        target = report.target
        if target is not None and target.status == "differs":
            scale = tolerance.target_scale(self._old.first, self._new.first)
            sides = self._old.of_target(), self._new.of_target()
            target = self._allowed(Suspect(target, *sides, self._precision, scale, is_target=True))
        return dataclasses.replace(report, rows=tuple(map(self._judged, report.rows)), target=target)

    def _judged(self, row: Row) -> Row:
        if row.status != "differs":
            return row
        key, scales = row.name, self._scales
        sides = self._old.of_gradient(key), self._new.of_gradient(self._partners[key])
        around = tolerance.layer_scale(key, scales), max(scales.values())
        return self._allowed(Suspect(row, *sides, self._precision, scales[key], *around))

    def _allowed(self, suspect: Suspect) -> Row:
        """An `rtol` that the caller gave is a limit on rounding too. It cannot apply to what is zero."""
        row = rounding.judged(suspect)
        return row if self._options.rtol is None or row.status == "zero" else suspect.row

    def _advice(self, report: Report) -> str:
        reasons = []
        for name, look in (("old", self._old.look), ("new", self._new.look)):
            if look.in_float64 is None:
                reasons.append(f"The {name} side was not run again in float64. {look.obstacle}")
            elif look.narrow_ops:
                reasons.append(f"On the {name} side, {listed(list(look.narrow_ops))} cannot run in float64.")
        if not reasons:
            reasons.append("The sides agree in mathematics, but one may overflow, underflow or cancel.")
        error = max(row.error for row in (*report.rows, *filter(None, [report.target])) if not row.ok)
        return (
            f"{' '.join(reasons)} Compare on other data: a kink moves, and a fault stays. "
            f"Or, if an error of {error:.1e} does not matter to you, allow it with --rtol or --atol."
        )
