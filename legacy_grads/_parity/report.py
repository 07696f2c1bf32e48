from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._values.table import table

AGREEING = ("agrees", "zero", "within noise")
_MOST_ROWS_SHOWN = 40


@dataclass(frozen=True)
class Row:
    """One tensor's comparison. `error` and `allowed` are shares of the tensor's largest entry."""

    name: str
    status: str
    error: float = math.inf
    allowed: float = 0.0
    detail: str = ""

    @property
    def ok(self) -> bool:
        return self.status in AGREEING


class Difference(NamedTuple):
    layer: str
    direction: str  # "forward" or "backward"


@dataclass(frozen=True, repr=False)
class Report:
    """The result of a comparison. It is true if the two sides agree."""

    old: str
    new: str
    rows: tuple[Row, ...]
    target: Row | None = None  # the differentiated value itself, where both sides have it
    notes: tuple[str, ...] = ()
    causes: tuple[Any, ...] = ()

    @property
    def ok(self) -> bool:
        return bool(self.rows) and all(row.ok for row in self._all_rows)

    @property
    def max_error(self) -> float:
        """The largest error of any gradient. It is infinite if one is missing or not finite, or if there is none."""
        return max((row.error for row in self.rows), default=math.inf)

    @property
    def first_difference(self) -> Difference | None:
        """The target if its value differs; else the differing layer that is last in the results."""
        if self.target is not None and not self.target.ok:
            return Difference(self.target.name, "forward")
        names = [row.name for row in self.rows if not row.ok]
        in_layers = [name.rpartition("/")[0] for name in names if "/" in name]
        return Difference((in_layers or names)[-1], "backward") if names else None

    @property
    def _all_rows(self) -> tuple[Row, ...]:
        return self.rows if self.target is None else (self.target, *self.rows)

    def to_json(self) -> str:
        """One JSON object. An infinite error is null."""
        first = self.first_difference
        rows = [{**vars(row), "error": _finite(row.error)} for row in self._all_rows]
        return json.dumps(
            {
                "ok": self.ok,
                "max_error": _finite(self.max_error),
                "first_difference": first and first._asdict(),
                "causes": list(self.causes),
                "old": self.old,
                "new": self.new,
                "target": None if self.target is None else rows.pop(0),
                "rows": rows,
                "notes": list(self.notes),
            },
            indent=2,
            allow_nan=False,
        )

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        rows = self._all_rows
        worst = sorted(rows, key=lambda row: (row.ok, -row.error))[:_MOST_ROWS_SHOWN]
        cells = [(r.name, f"{r.error:.1e}", f"{r.allowed:.1e}", r.status, r.detail) for r in rows if r in worst]
        lines = [f"old: {self.old}", f"new: {self.new}", "", table(("tensor", "error", "allowed", "result", ""), cells)]
        if len(rows) > len(worst):
            lines.append(f"These are the worst {len(worst)} of {len(rows)}. The JSON has all.")
        return "\n".join([*lines, "", *self.notes, self._verdict()])

    def _verdict(self) -> str:
        if not self.rows:
            return "FAILED: nothing was compared."
        first = self.first_difference
        if first is None:
            return f"OK: all {len(self.rows)} gradients agree. The largest error is {self.max_error:.1e}."
        differing = sum(not row.ok for row in self.rows)
        return (
            f"DIFFERENT: {differing} of {len(self.rows)} gradients differ, first at {first.layer} ({first.direction})."
        )


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
