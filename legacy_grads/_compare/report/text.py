"""A report for the terminal. What matters most comes last, where the eye lands."""

from __future__ import annotations

import textwrap
from typing import Sequence

from ..._values.table import table
from ..records.row import Row
from .contents import Cause, Contents

_MOST_ROWS_SHOWN = 40
_LAYERS_AROUND = 4
_WIDTH = 100
UNCONFIRMED = "UNRESOLVED: no pairing of the weights could be confirmed. Pair them with --map."


def text_of(report: Contents, verdict: str, before_verdict: Sequence[str] = ()) -> str:
    rows = report._all_rows
    worst = sorted(rows, key=lambda row: (row.ok, -row.error))[:_MOST_ROWS_SHOWN]
    lines = [*(f"{name}: {value}" for name, value in heading_of(report).items()), ""]
    first = report.first_difference
    if (
        first is not None
        and report.forward
        and (
            first.direction == "backward"
            or (first.direction == "forward" and not all(row.ok for row in report.forward))
        )
    ):
        lines += _passage(first.direction, report.forward if first.direction == "forward" else report.backward)
    lines.append(_table("tensor", [row for row in rows if row in worst]))
    if len(rows) > len(worst):
        lines.append(f"These are the worst {len(worst)} of {len(rows)}. The JSON has all.")
    lines += ["", *map(_wrapped, notes_of(report))]
    for cause in report.causes:
        if lines[-1]:
            lines.append("")
        lines += [*_paragraphs(cause), ""]
    if lines[-1] and before_verdict:
        lines.append("")
    return "\n".join([*lines, *before_verdict, verdict])


def _table(title: str, rows: Sequence[Row]) -> str:
    cells = [(row.name, f"{row.error:.1e}", f"{row.allowed:.1e}", row.status, row.detail) for row in rows]
    return table((title, "error", "allowed", "result", ""), cells)


def _passage(direction: str, rows: Sequence[Row]) -> list[str]:
    """The layers around the place where a pass parts."""
    at = next((at for at, row in enumerate(rows) if not row.ok), None)
    if at is None:
        return []
    shown = rows[max(at - _LAYERS_AROUND, 0) : at + _LAYERS_AROUND + 1]
    lines = [_table(f"{direction} pass", shown)]
    if len(shown) < len(rows):
        lines.append(f"These are {len(shown)} of {len(rows)}, around the first that differs.")
    return [*lines, ""]


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _paragraphs(cause: Cause) -> list[str]:
    sentence, gap, code = cause.fix.partition("\n\n")
    return [f"Cause: {cause.id}", _wrapped(f"  {cause.explanation}"), _wrapped(f"  Fix: {sentence}") + gap + code]


def heading_of(report: Contents) -> dict[str, str]:
    return {"old": report.old, "new": report.new, **(report._scope.named() if report._scope else {})}


def notes_of(report: Contents) -> list[str]:
    return [*_forward_summary(report), *report.notes, *filter(None, [report._advice])]


def _forward_summary(report: Contents) -> list[str]:
    differing = [row.name for row in report.forward if not row.ok]
    if report.forward and not differing:
        return [f"The forward pass agrees at all {len(report.forward)} layer outputs."]
    return (
        [f"The forward pass differs at {differing[0]}, but no compared gradient does."]
        if differing and report.ok
        else []
    )


def verdict_of(report: Contents) -> str:
    """The last line: the result, and what it covers."""
    return " ".join([result_of(report), *filter(None, [coverage_of(report)])])


def coverage_of(report: Contents) -> str:
    scope = report._scope
    if scope is None or not scope.which_pass:
        return ""
    return f"Compared in {scope.which_pass}, on {scope.data}, at {scope.weights}, {', '.join(scope.limits)}."


def result_of(report: Contents) -> str:
    if not report.rows:
        return "FAILED: nothing was compared."
    first, count = report.first_difference, len(report.rows)
    if first is None:
        return f"OK: all {count} gradients agree. The largest error is {report.max_error:.1e}.{_excuses(report)}"
    if not report._has_confirmed_pairs:
        return UNCONFIRMED
    if report.target is None and report._located is not None:
        return f"DIFFERENT: the models' weights do not match, first at {first.layer}."
    failing = [row for row in report.rows if not row.ok]
    if report.verdict == "unresolved":
        what = f"{len(failing)} of {count} gradients" if failing else "the differentiated value"
        return f"UNRESOLVED: for {what}, rounding could not be told from a fault."
    causes = ", ".join(dict.fromkeys(cause.id for cause in report.causes))
    reason = " No known change between versions explains it." if report.forward else ""
    if causes:
        reason = f" Cause: {causes}."
    return f"DIFFERENT: {len(failing)} of {count} gradients differ, first at {first.layer} ({first.direction}).{reason}"


def _excuses(report: Contents) -> str:
    statuses = [row.status for row in report.rows]
    words = {"within noise": "Beyond the tolerance by rounding alone", "zero": "Zero on both sides"}
    return "".join(f" {text}: {statuses.count(status)}." for status, text in words.items() if status in statuses)
