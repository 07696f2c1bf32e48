"""A report as one HTML page, with no script and no other file. Every name is escaped."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from html import escape
from typing import Sequence

from ..records.row import Row
from .contents import HEADINGS, Cause, Contents, ListedDifference
from .text import coverage_of, heading_of, notes_of, result_of

_STYLE = """
:root { color-scheme: light dark; --ink: #1c2330; --faint: #5d6879; --line: #d9dee6; --paper: #fff; --well: #f3f5f8;
  --ok: #2b6cb0; --bad: #c2410c; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --faint: #9aa5b5; --line: #39414f; --paper: #161a21;
  --well: #202631; --ok: #6aa7e8; --bad: #fb8c4f; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1000px;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.3rem; border-left: 6px solid; padding-left: .7rem; } h2 { font-size: 1.1rem; margin-top: 2rem; }
h1.ok { border-color: var(--ok); } h1.bad { border-color: var(--bad); } h3 { font-size: 1rem; margin: 0; }
section { background: var(--well); border-radius: 6px; padding: .8rem 1rem .1rem; margin: .8rem 0; }
code { font: .92em ui-monospace, monospace; }
pre, .scroll { overflow-x: auto; } small, th { color: var(--faint); } summary { cursor: pointer; margin: .5rem 0; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .2rem .8rem .2rem 0; border-bottom: 1px solid var(--line); }
td:not(:first-child):not(:last-child), th { white-space: nowrap; } tr.bad { color: var(--bad); }
svg { min-width: 760px; font-size: 12px; } svg text { fill: var(--ink); } svg .axis { fill: var(--faint); }
svg line { stroke: var(--line); } svg line.allowed { stroke: var(--ink); stroke-dasharray: 2 2; }
svg .ok { fill: var(--ok); } svg .bad { fill: var(--bad); } svg .first { fill: var(--well); }
svg polyline { fill: none; stroke: var(--faint); stroke-width: 1.5; } svg circle.old { fill: none; stroke: var(--ink); }
"""
_PANELS = ("output (forward)", "its gradient (backward)", "gradient of the weights")
_NAME_WIDTH, _PANEL_WIDTH, _GAP, _ROW_HEIGHT, _TOP = 250, 220, 30, 20, 44
_LONGEST_NAME = 36
_LEAST_EXPONENT, _MOST_EXPONENT = -9, 0


def page_of(report: Contents) -> str:
    return page_around(report, "Gradient", result_of(report), coverage_of(report), by_layer(report))


def by_layer(report: Contents) -> list[str]:
    return [
        "<h2>Error by layer</h2>",
        "<p><small>As a share of each tensor's largest entry. The dashes mark what is allowed.</small></p>",
        f'<div class="scroll">{_plot(report)}</div>',
    ]


def page_around(report: Contents, subject: str, result: str, coverage: str, plots: Sequence[str]) -> str:
    notes = "".join(f"<li>{_prose(note)}</li>" for note in notes_of(report))
    heading = "<br>".join(f"<small>{name}</small> {escape(value)}" for name, value in heading_of(report).items())
    parts = [
        f'<h1 class="{_mark(report.ok)}">{escape(result)}</h1>',
        f"<p>{escape(coverage)}</p>",
        f"<p>{heading}</p>",
        "<h2>Causes</h2>" if report.causes else "",
        *map(_cause, report.causes),
        *plots,
        notes and f"<h2>Notes</h2><ul>{notes}</ul>",
        "<h2>Figures</h2>",
        _table("Tensors", report._all_rows, is_open=True),
        _table("Forward pass", report.forward),
        _table("Backward pass", report.backward),
    ]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{subject} parity: {report.verdict.upper()}</title><style>{_STYLE}</style>"
    )
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n' + "\n".join(parts) + "\n</body></html>\n"


def of_differences(differences: Sequence[ListedDifference]) -> list[str]:
    body = "".join(
        f'<tr class="{_mark(each.is_accepted)}"><td><code>{escape(each.id)}</code></td>'
        + "".join(f"<td>{escape(cell)}</td>" for cell in each.cells()[1:])
        + "</tr>\n"
        for each in differences
    )
    header = "".join(f"<th>{name}</th>" for name in HEADINGS)
    return [f"<h2>Differences</h2><table><tr>{header}</tr>\n{body}</table>"] if differences else []


def _mark(is_ok: bool) -> str:
    return "ok" if is_ok else "bad"


def _prose(text: str) -> str:
    """What stands between backticks is code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(text))


def _cause(cause: Cause) -> str:
    sentence, _, code = cause.fix.partition("\n\n")
    listing = code and f"<pre><code>{escape(code)}</code></pre>"
    return (
        f"<section><h3>{escape(cause.id)}</h3><p>{_prose(cause.explanation)}</p>"
        f"<p><b>Fix:</b> {_prose(sentence)}</p>{listing}</section>"
    )


def _table(title: str, rows: Sequence[Row], *, is_open: bool = False) -> str:
    body = "".join(
        f'<tr class="{_mark(row.ok)}"><td>{escape(row.name)}</td><td>{row.error:.1e}</td><td>{row.allowed:.1e}</td>'
        f"<td>{escape(row.status)}</td><td>{escape(row.detail)}</td></tr>\n"
        for row in rows
    )
    header = "<tr><th>tensor</th><th>error</th><th>allowed</th><th>result</th><th></th></tr>"
    return (
        body
        and f"<details{' open' if is_open else ''}><summary>{title}</summary><table>{header}\n{body}</table></details>"
    )


def _by_layer(report: Contents) -> dict[str, dict[int, Row]]:
    """The worst row of each layer in each panel, in the order of the forward pass."""
    layers: dict[str, dict[int, Row]] = defaultdict(dict)

    def add(layer: str, panel: int, row: Row) -> None:
        layers[layer][panel] = max(row, layers[layer].get(panel, row), key=lambda each: (not each.ok, each.error))

    for panel, rows in ((1, report.backward[::-1]), (0, report.forward)):
        for row in rows:
            add(row.name.rpartition("/")[0] or row.name, panel, row)
    traced = {row.name for row in report.backward}
    holders = list(layers)
    for row in (row for row in report.rows if row.name not in traced):
        layer, _, leaf = row.name.rpartition("/")
        holder = max((each for each in holders if row.name.startswith(each + "/")), key=len, default=layer or leaf)
        add(holder, 1 if leaf.startswith(("output", "input")) else 2, row)
    if report.target is not None:
        add(f"{report.target.name} " if report.target.name in layers else report.target.name, 0, report.target)
    return layers


def _plot(report: Contents) -> str:
    layers, first = _by_layer(report), report.first_difference
    width, height = _left(len(_PANELS)), _TOP + _ROW_HEIGHT * len(layers) + 4
    bands, marks = [], []
    for panel, title in enumerate(_PANELS):
        marks.append(f'<text x="{_left(panel)}" y="14" font-weight="600">{title}</text>')
        for exponent in range(_LEAST_EXPONENT, _MOST_EXPONENT + 1, 3):
            x = _left(panel) + _length(10.0**exponent)
            marks.append(f'<line x1="{x:.0f}" x2="{x:.0f}" y1="{_TOP - 4}" y2="{height}"/>')
            label = f"1e{exponent}" if exponent else "1"
            marks.append(f'<text class="axis" x="{x:.0f}" y="{_TOP - 9}" text-anchor="middle">{label}</text>')
    for at, (layer, rows) in enumerate(layers.items()):
        y, is_first = _TOP + at * _ROW_HEIGHT, first is not None and first.layer == layer
        if is_first:
            bands.append(f'<rect class="first" x="0" y="{y}" width="{width}" height="{_ROW_HEIGHT}"/>')
        name = layer if len(layer) <= _LONGEST_NAME else "…" + layer[1 - _LONGEST_NAME :]
        marks.append(
            f'<text x="{_NAME_WIDTH - 10}" y="{y + 14}" text-anchor="end" font-weight="{700 if is_first else 400}">'
            f"<title>{escape(layer)}</title>{'▶ ' if is_first else ''}{escape(name)}</text>"
        )
        marks += [_bar(row, _left(panel), y) for panel, row in rows.items()]
    return (
        f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="Error by layer">\n'
        + "\n".join(bands + marks)
        + "\n</svg>"
    )


def _left(panel: int) -> int:
    return _NAME_WIDTH + panel * (_PANEL_WIDTH + _GAP)


def _length(error: float) -> float:
    exponent = min(math.log10(max(error, 10.0**_LEAST_EXPONENT)), _MOST_EXPONENT)
    return _PANEL_WIDTH * (exponent - _LEAST_EXPONENT) / (_MOST_EXPONENT - _LEAST_EXPONENT)


def _bar(row: Row, x: int, y: int) -> str:
    at = f"{x + _length(row.allowed):.1f}"
    allowed = f'<line class="allowed" x1="{at}" x2="{at}" y1="{y}" y2="{y + _ROW_HEIGHT}"/>' if row.allowed else ""
    return (
        f'<rect class="{_mark(row.ok)}" x="{x}" y="{y + 5}" width="{max(_length(row.error), 2):.1f}" height="10">'
        f"<title>{escape(row.name)}: {row.error:.1e}, {escape(row.status)}</title></rect>{allowed}"
    )
