"""A report for the terminal. What matters most comes last, where the eye lands."""

from __future__ import annotations

import textwrap
from typing import Sequence

from .._values.table import table
from .report_contents import Cause, Contents, Row

_MOST_ROWS_SHOWN = 40
_LAYERS_AROUND = 4
_WIDTH = 100


def text_of(report: Contents) -> str:
    rows = report.rows if report.target is None else (report.target, *report.rows)
    worst = sorted(rows, key=lambda row: (row.ok, -row.error))[:_MOST_ROWS_SHOWN]
    lines = [f"old: {report.old}", f"new: {report.new}", ""]
    first = report.first_difference
    if (
        first is not None
        and report.forward
        and (first.direction == "backward" or not all(row.ok for row in report.forward))
    ):
        lines += _passage(first.direction, report.forward if first.direction == "forward" else report.backward)
    lines.append(_table("tensor", [row for row in rows if row in worst]))
    if len(rows) > len(worst):
        lines.append(f"These are the worst {len(worst)} of {len(rows)}. The JSON has all.")
    lines += ["", *map(_wrapped, (*forward_summary(report), *report.notes))]
    for cause in report.causes:
        lines += [*[""] * bool(lines[-1]), *_paragraphs(cause), ""]
    return "\n".join([*lines, verdict_of(report)])


def _table(title: str, rows: Sequence[Row]) -> str:
    cells = [(row.name, f"{row.error:.1e}", f"{row.allowed:.1e}", row.status, row.detail) for row in rows]
    return table((title, "error", "allowed", "result", ""), cells)


def _passage(direction: str, rows: Sequence[Row]) -> list[str]:
    """The layers around the place where a pass parts."""
    at = next((at for at, row in enumerate(rows) if not row.ok), None)
    if at is None:
        return []
    shown = rows[max(at - _LAYERS_AROUND, 0) : at + _LAYERS_AROUND + 1]
    more = [f"These are {len(shown)} of {len(rows)}, around the first that differs."] * (len(shown) < len(rows))
    return [_table(f"{direction} pass", shown), *more, ""]


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _paragraphs(cause: Cause) -> list[str]:
    sentence, gap, code = cause.fix.partition("\n\n")
    return [f"Cause: {cause.id}", _wrapped(f"  {cause.explanation}"), _wrapped(f"  Fix: {sentence}") + gap + code]


def forward_summary(report: Contents) -> list[str]:
    differing = [row.name for row in report.forward if not row.ok]
    if report.forward and not differing:
        return [f"The forward pass agrees at all {len(report.forward)} layer outputs."]
    return (
        [f"The forward pass differs at {differing[0]}, but no compared gradient does."]
        if differing and report.ok
        else []
    )


def verdict_of(report: Contents) -> str:
    if not report.rows:
        return "FAILED: nothing was compared."
    first = report.first_difference
    if first is None:
        return f"OK: all {len(report.rows)} gradients agree. The largest error is {report.max_error:.1e}."
    if report.target is None and report._located is not None:
        return f"DIFFERENT: the models' weights do not match, first at {first.layer}."
    differing = sum(not row.ok for row in report.rows)
    causes = ", ".join(dict.fromkeys(cause.id for cause in report.causes))
    reason = f" Cause: {causes}." if causes else " No known change between versions explains it." * bool(report.forward)
    place = f"{first.layer} ({first.direction})"
    return f"DIFFERENT: {differing} of {len(report.rows)} gradients differ, first at {place}.{reason}"
