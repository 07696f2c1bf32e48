"""The public result of a comparison."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..records.row import Row
from .contents import Contents
from .html import page_of
from .text import coverage_of, result_of, text_of, verdict_of

_Report = TypeVar("_Report", bound="Report")


@dataclass(frozen=True, repr=False)
class Report(Contents):
    """The result of a comparison. It prints as a table, and is true if the two sides agree.

    Attributes:
        ok: whether the two sides agree.
        verdict: "ok", "different" or "unresolved".
        max_error: the largest error, relative to its tensor's largest entry. Tensors that are `zero` do not count.
        first_difference: None, or its `.layer`, which is a path or "loss", and its `.direction`. For a program it also
            has the `.step` and the program's `.line`, and without Keras layers each side's `.operations`.
        differences: for a program, each independent difference, with the `.id` that `accept` takes.
        complete: for a program, whether the comparison reached its end and left out only what repeats.
        old, new: what each side was.
        rows: one entry for each tensor, with its `.name`, `.status`, `.error`, `.allowed`, `.detail` and `.ok`. The
            error and what is allowed are relative to the tensor's largest entry.
        target: such an entry for the differentiated value itself, where both sides have it.
        causes: the known changes that explain a difference, each with its `.id`, `.explanation`, `.fix` and `.layers`.
        forward, backward: such entries for each layer's output, and for the gradient with respect to it. They only
            locate a difference.
        notes: whatever qualifies the result.

    Examples:
        >>> report = lg.compare({"w": np.float32([1, 2])}, {"w": np.float32([1, 3])})
        >>> report.verdict, report.rows[0].name, round(report.max_error, 2)
        ('different', 'w', 0.33)
    """

    def to_json(self) -> str:
        """The report as one JSON object. An infinite error is null."""
        return json.dumps(self._as_json(), indent=2, allow_nan=False)

    def _as_json(self) -> dict[str, Any]:
        first = self.first_difference
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "summary": verdict_of(self),
            "compared": self._scope and {**self._scope.named(), "limits": self._scope.limits},
            "max_error": finite(self.max_error),
            "first_difference": first and first.as_json(),
            "causes": [cause._asdict() for cause in self.causes],
            "old": self.old,
            "new": self.new,
            "target": self.target and _as_dict(self.target),
            "rows": list(map(_as_dict, self.rows)),
            "forward": list(map(_as_dict, self.forward)),
            "backward": list(map(_as_dict, self.backward)),
            "notes": list(self.notes),
            "advice": self._advice or None,
        }

    def to_html(self) -> str:
        """The report as one page that needs no other file, with the error plotted by layer."""
        return page_of(self)

    def _with_unconfirmed_pairs(self: _Report, advice: str) -> _Report:
        """A guess is never reported as a difference."""

        def unresolved(row: Row) -> Row:
            return row if row.ok else replace(row, status="unresolved")

        rows, target = tuple(map(unresolved, self.rows)), self.target and unresolved(self.target)
        return replace(self, rows=rows, target=target, _has_confirmed_pairs=False, _advice=advice)

    def _result(self) -> str:
        return result_of(self)

    def _coverage(self) -> str:
        return coverage_of(self)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return text_of(self, verdict_of(self))


def _as_dict(row: Row) -> dict[str, Any]:
    return {
        "name": row.name,
        "status": row.status,
        "error": finite(row.error),
        "allowed": row.allowed,
        "detail": row.detail,
    }


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
