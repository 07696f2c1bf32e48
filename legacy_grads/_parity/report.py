"""The public result of a comparison."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import Any

from .report_contents import Contents, Row
from .report_html import page_of
from .report_text import text_of, verdict_of


@dataclass(frozen=True, repr=False)
class Report(Contents):
    """The result of a comparison. It is true if the two sides agree."""

    def to_json(self) -> str:
        """One JSON object. An infinite error is null."""
        return json.dumps(self._as_json(), indent=2, allow_nan=False)

    def _as_json(self) -> dict[str, Any]:
        first = self.first_difference
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "summary": verdict_of(self),
            "compared": self._scope and {**self._scope.named(), "limits": self._scope.limits},
            "max_error": finite(self.max_error),
            "first_difference": first and first._asdict(),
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
        """One page that needs no other file, with the error plotted by layer."""
        return page_of(self)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return text_of(self, verdict_of(self))


def _as_dict(row: Row) -> dict[str, Any]:
    return {**vars(row), "error": finite(row.error)}


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
