"""The report of a training comparison."""

from __future__ import annotations

import math
import shlex
from dataclasses import dataclass
from typing import Any

from ..._changes.versions import Version
from ..._values.table import table
from ..records.steps import START, Remarks
from .contents import HEADINGS, Difference, Figures, ListedDifference, Reach
from .html import of_differences, page_around
from .plots import by_step
from .public import Report, finite
from .text import UNCONFIRMED, text_of

_WORDS = {
    START: "the initial weights",
    "forward": "the forward pass",
    "backward": "the gradients",
    "evaluation": "an evaluation",
}
_MOST_LISTED, _MOST_UNREACHED, _MOST_PAIRS, _FEWEST_STARTS = 12, 3, 24, 2


@dataclass(frozen=True, repr=False)
class TrainingReport(Report):
    differences: tuple[ListedDifference, ...] = ()
    _reach: Reach = Reach()  # noqa: RUF009
    _steps: tuple[Figures, ...] = ()
    _rtol: float = 0.0
    _repeats: bool = True  # False if a second run of the old side parted from the first
    _lacks_layers: bool = False  # of a recording that holds no model to compare layer by layer
    _remarks: tuple[Remarks, ...] = ()  # of the old side and the new
    _weights: bytes = b""  # the old side's trained ones, as a file of the new side's
    _old_version: Version | None = None  # of its Keras
    _suspects: tuple[str, ...] = ()  # the ids of changes that only the code shows
    _lacks_update: bool = False  # if that is why there is no verdict

    @property
    def first_difference(self) -> Difference | None:
        """The first step that differs, and where in it the sides part."""
        return self._located

    @property
    def complete(self) -> bool:
        """Whether the comparison reached the program's end, and left nothing out but what only repeats."""
        return self._reach.has_ended and not self._reach.unreached

    @property
    def max_error(self) -> float:
        """The largest error of any step, leaving out what was shown to be rounding."""
        return max((each.error for each in self._steps), default=math.inf)

    def to_html(self) -> str:
        """One page that needs no other file, with both losses and the error plotted by step."""
        return page_around(
            self,
            "Training",
            self._result(),
            self._coverage(),
            [*of_differences(self.differences), *by_step(self._steps, self._rtol)],
        )

    def __repr__(self) -> str:
        return text_of(self, f"{self._result()} {self._coverage()}", self._listing())

    @property
    def _pairs(self) -> list[str]:
        return [pair for remarks in self._remarks for pair in remarks.pairs]

    def _listing(self) -> list[str]:
        lines = ["The weights were paired as old=new:", *(f"  {pair}" for pair in self._pairs[:_MOST_PAIRS])]
        lines += (
            [f"  and {len(self._pairs) - _MOST_PAIRS} more, which the JSON has"] if self._pairs[_MOST_PAIRS:] else []
        )
        return [*([*lines, ""] if self._pairs else ()), *self._differences()]

    def _differences(self) -> list[str]:
        if not self.differences:
            return []
        # One fault may show in the first values of every weight.
        starts = [each for each in self.differences if each.direction == START]
        spare = starts[max(_MOST_LISTED - len(self.differences) + len(starts), _FEWEST_STARTS) :]
        cells = [each.cells() for each in self.differences if each not in spare][:_MOST_LISTED]
        lines = [table(HEADINGS, cells)]
        if len(self.differences) > len(cells):
            lines.append(f"These are {len(cells)} of {len(self.differences)}. The JSON has all.")
        left = [each.id for each in self.differences if not each.is_accepted]
        return [
            *lines,
            f"If a difference is intended, accept it by its id: --accept {shlex.quote(left[0])}" if left else "",
        ]

    def _as_json(self) -> dict[str, Any]:
        first = self.first_difference
        return {
            **super()._as_json(),
            "summary": f"{self._result()} {self._coverage()}",
            "first_difference": first and {**first.as_json(), "step": first.step, "line": first.line},
            "differences": [each.as_json() for each in self.differences],
            **({"pairs": self._pairs} if self._pairs else {}),
            **({"suspects": self._suspects} if self._suspects else {}),
            "complete": self.complete,
            "not_reached": self._reach.unreached,
            "skipped_steps": self._reach.skipped,
            "evaluations": self._reach.evaluations,
            "steps": [
                {name: finite(value) if isinstance(value, float) else value for name, value in each._asdict().items()}
                for each in self._steps
            ],
        }

    def _result(self) -> str:
        first = self.first_difference
        if first is None:
            steps = "the one step agrees" if len(self._steps) == 1 else f"all {len(self._steps)} steps agree"
            count = self._reach.evaluations
            more = f", and {count} {'evaluations' if count > 1 else 'evaluation'}" if count else ""
            if self.differences:
                return f"OK: apart from what is accepted, {steps}{more}."
            return f"OK: {steps}{more}. The largest error is {self.max_error:.1e}."
        if self._lacks_update:
            return "UNRESOLVED: the gradients agree, but no weight was updated yet. Raise --train-steps."
        place = f"step {first.step}" + (f" ({first.line})" if first.line else "")
        if not self._repeats:
            return f"UNRESOLVED: the old side does not repeat itself. The sides part at {place}."
        if not self._has_confirmed_pairs:
            return UNCONFIRMED
        left = [each for each in self.differences if not each.is_accepted]
        if not left:
            return f"UNRESOLVED: at {place}, rounding could not be told from a fault."
        words = _WORDS.get(first.direction, f"the {first.direction}")
        several = f" Differences: {len(left)}." if len(left) > 1 else ""
        where = first.operations or first.layer
        return f"{self.verdict.upper()}: first at {place}, in {words}, at {where}. {self._reason(left)}{several}"

    def _reason(self, left: list[ListedDifference]) -> str:
        causes = dict.fromkeys(cause for each in left for cause in each.causes)
        if causes and not left[0].causes:
            return f"Cause of the others: {', '.join(causes)}."
        if causes:
            return f"Cause: {', '.join(causes)}."
        if self._suspects:
            return f"The runs show no known cause. Suspect: {', '.join(self._suspects)}."
        if self._lacks_layers and left[0].direction in ("forward", "backward"):
            return "This recording cannot show what changed in a layer. To find that, run `parity` with the old stack."
        return "No known change between versions explains it."

    def _coverage(self) -> str:
        reach = self._reach
        limits = [f"{reach.skipped:,} repeated steps were skipped"] if reach.skipped and self.ok else []
        limits += self._scope.limits if self._scope else ()
        extent = "to the program's end" if reach.has_ended else f"up to step {reach.step}"
        sentences = ["; ".join([f"Compared {extent}", *limits]) + ".", *reach.limits]
        unreached = [each for each in reach.unreached if each != f"what the program does after step {reach.step}"]
        if self.ok and reach.unreached:
            more = "; and more, which the JSON lists" if len(unreached) > _MOST_UNREACHED else ""
            sentences.append(f"Not reached: {'; '.join(unreached[:_MOST_UNREACHED]) or 'the later steps'}{more}.")
        accepted = dict.fromkeys(each.accepted_by for each in self.differences if each.accepted_by)
        return " ".join([*sentences, f"Accepted: {', '.join(accepted)}."] if accepted else sentences)
