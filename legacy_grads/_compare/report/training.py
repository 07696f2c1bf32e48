"""The report of a training comparison."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from ..records.steps import Mismatch, Remarks
from .contents import Difference, Figures
from .html import page_around
from .plots import by_step
from .public import Report, finite
from .text import UNCONFIRMED, text_of

_WORDS = {"data": "the data", "forward": "the forward pass", "backward": "the gradients", "update": "the update"}


@dataclass(frozen=True, repr=False)
class TrainingReport(Report):
    _steps: tuple[Figures, ...] = ()
    _rtol: float = 0.0
    _repeats: bool = True  # False if a second run of the old side parted from the first
    _lacks_layers: bool = False  # of a recording that holds no model to compare layer by layer
    _remarks: tuple[Remarks, ...] = ()  # of the old side and the new
    _first_mismatch: Mismatch | None = None  # if that is why the sides differ
    _accepted: tuple[str, ...] = ()  # those of the caller's rules that excused a difference
    _lacks_update: bool = False  # if that is why there is no verdict

    @property
    def first_difference(self) -> Difference | None:
        """The first step that differs, and where in it the sides part."""
        return self._located

    @property
    def max_error(self) -> float:
        """The largest error of any step, leaving out what was shown to be rounding."""
        return max((each.error for each in self._steps), default=math.inf)

    def to_html(self) -> str:
        """One page that needs no other file, with both losses and the error plotted by step."""
        return page_around(self, "Training", self._result(), self._coverage(), by_step(self._steps, self._rtol))

    def __repr__(self) -> str:
        return text_of(self, f"{self._result()} {self._coverage()}")

    def _as_json(self) -> dict[str, Any]:
        first = self.first_difference
        return {
            **super()._as_json(),
            "summary": f"{self._result()} {self._coverage()}",
            "first_difference": first and {**first.as_json(), "step": first.step, "line": first.line},
            "steps": [
                {name: finite(value) if isinstance(value, float) else value for name, value in each._asdict().items()}
                for each in self._steps
            ],
        }

    def _result(self) -> str:
        first = self.first_difference
        if first is None:
            excused = sum(row.status in ("within noise", "zero") for row in self.rows)
            more = f" Tensors beyond the tolerance by rounding alone: {excused}." if excused else ""
            steps = "the one step agrees" if len(self._steps) == 1 else f"all {len(self._steps)} steps agree"
            return f"OK: {steps}. The largest error is {self.max_error:.1e}.{more}"
        if self._first_mismatch is not None:
            found = self._first_mismatch
            return f"DIFFERENT: in the {found.direction}, at {found.key}: {found.detail}. Cause: {found.cause}."
        if self._lacks_update:
            return "UNRESOLVED: the gradients agree, but no weight was updated yet. Raise --train-steps."
        place = f"step {first.step}" + (f" ({first.line})" if first.line else "")
        if not self._repeats:
            return f"UNRESOLVED: the old side does not repeat itself. The sides part at {place}."
        if not self._has_confirmed_pairs:
            return UNCONFIRMED
        if self.verdict == "unresolved":
            return f"UNRESOLVED: at {place}, rounding could not be told from a fault."
        where = first.operations or first.layer
        return f"DIFFERENT: first at {place}, in {_WORDS[first.direction]}, at {where}. {self._reason(first)}"

    def _reason(self, first: Difference) -> str:
        if self.causes:
            return f"Cause: {', '.join(dict.fromkeys(cause.id for cause in self.causes))}."
        if self._lacks_layers and first.direction in ("forward", "backward"):
            return "This recording cannot show what changed in a layer. To find that, run `parity` with the old stack."
        return "No known change between versions explains it."

    def _coverage(self) -> str:
        limits = "".join(f", {limit}" for limit in self._scope.limits) if self._scope else ""
        accepted = f" Accepted: {', '.join(self._accepted)}." if self._accepted else ""
        how = f"each from the old side's weights and with its noise{limits}"
        return f"Compared up to step {len(self._steps)}, {how}.{accepted}"
