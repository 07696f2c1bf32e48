"""The two plots of a training report, as SVG: both losses by step, and the error by step."""

from __future__ import annotations

import math
from html import escape
from typing import Callable, Sequence

from .contents import Figures

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 960, 230, 70, 20, 14, 36
_LEAST_EXPONENT, _MOST_EXPONENT = -9, 0
_MOST_LABELS = 20
_ON_LOSSES = (
    "A ring is the old side's loss, and a dot the new side's: orange where the step differs. The new side starts each "
    "step from the old side's weights. So the two losses stay equal even where the gradients, the updates or the first "
    "values differ, and this is not the curve that the new side would follow on its own."
)


def by_step(steps: Sequence[Figures], rtol: float) -> list[str]:
    return [*_losses(steps), *_errors(steps, rtol)]


def _losses(steps: Sequence[Figures]) -> list[str]:
    values = [loss for figures in steps for loss in (figures.old_loss, figures.new_loss) if _is_number(loss)]
    if not values:
        return []
    least, most = min(values), max(values)  # type: ignore[type-var]
    assert least is not None and most is not None
    span = most - least or abs(most) or 1.0

    def height(loss: float) -> float:
        return _y((loss - least) / span)

    marks = _grid(steps, [(f"{least + span * at / 4:.4g}", _y(at / 4)) for at in range(5)])
    for line in dict.fromkeys(figures.line for figures in steps):  # models that take turns each get a curve
        points = [
            (figures.step, figures.old_loss)
            for figures in steps
            if figures.line == line and _is_number(figures.old_loss)
        ]
        path = " ".join(f"{_x(step, steps):.1f},{height(loss or 0):.1f}" for step, loss in points)
        marks.append(f'<polyline points="{path}"/>')
    for figures in steps:
        marks += _point(figures, steps, figures.old_loss, height, "old", 6)
        marks += _point(figures, steps, figures.new_loss, height, "ok" if figures.agrees else "bad", 3.5)
    return _figure("Loss by step", _ON_LOSSES, marks)


def _errors(steps: Sequence[Figures], rtol: float) -> list[str]:
    def height(error: float) -> float:
        exponent = min(math.log10(max(error, 10.0**_LEAST_EXPONENT)), _MOST_EXPONENT)
        return _y((exponent - _LEAST_EXPONENT) / (_MOST_EXPONENT - _LEAST_EXPONENT))

    exponents = range(_LEAST_EXPONENT, _MOST_EXPONENT + 1, 3)
    marks = _grid(steps, [(f"1e{exponent}" if exponent else "1", height(10.0**exponent)) for exponent in exponents])
    marks.append(
        f'<line class="allowed" x1="{_LEFT}" x2="{_WIDTH - _RIGHT}" y1="{height(rtol):.1f}" y2="{height(rtol):.1f}"/>'
    )
    for figures in steps:
        marks += _point(figures, steps, min(figures.error, 1e9), height, "ok" if figures.agrees else "bad", 4)
    legend = "Each step's largest, as a share of its tensor's largest entry. The dashes mark what is allowed."
    return _figure("Error by step", legend, marks)


def _is_number(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def _x(step: int, steps: Sequence[Figures]) -> float:
    """Steps that were skipped take no room."""
    return _LEFT + (_WIDTH - _LEFT - _RIGHT) * (sum(each.step < step for each in steps) + 0.5) / len(steps)


def _y(share: float) -> float:
    return _HEIGHT - _BOTTOM - 8 - (_HEIGHT - _TOP - _BOTTOM - 8) * share


def _grid(steps: Sequence[Figures], levels: Sequence[tuple[str, float]]) -> list[str]:
    marks = []
    for label, y in levels:
        marks.append(f'<line x1="{_LEFT}" x2="{_WIDTH - _RIGHT}" y1="{y:.1f}" y2="{y:.1f}"/>')
        marks.append(f'<text class="axis" x="{_LEFT - 8}" y="{y + 4:.1f}" text-anchor="end">{label}</text>')
    for figures in steps[:: math.ceil(len(steps) / _MOST_LABELS)]:
        place = f'x="{_x(figures.step, steps):.1f}" y="{_HEIGHT - 18}"'
        marks.append(f'<text class="axis" {place} text-anchor="middle">{figures.step}</text>')
    return marks


def _point(
    step: Figures,
    steps: Sequence[Figures],
    value: float | None,
    height: Callable[[float], float],
    kind: str,
    radius: float,
) -> list[str]:
    if value is None or not math.isfinite(value):
        return []
    title = escape(f"step {step.step} {step.line}: {value:.6g}")
    place = f'cx="{_x(step.step, steps):.1f}" cy="{height(value):.1f}"'
    return [f'<circle class="{kind}" {place} r="{radius}"><title>{title}</title></circle>']


def _figure(title: str, legend: str, marks: Sequence[str]) -> list[str]:
    plot = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">\n' + "\n".join(marks) + "\n</svg>"
    return [f"<h2>{title}</h2>", f"<p><small>{legend}</small></p>", f'<div class="scroll">{plot}</div>']
