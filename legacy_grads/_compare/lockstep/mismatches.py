"""Puts into the verdict what no step can show, since the new side was given the old side's weights and noise."""

from __future__ import annotations

import dataclasses
from typing import Sequence

from ..._values.names import listed, matching
from ..records.row import Row
from ..records.steps import UPDATE, Mismatch
from ..report.contents import Difference
from ..report.training import TrainingReport


def with_mismatches(report: TrainingReport, accept: Sequence[str]) -> TrainingReport:
    """`accept` has causes, each with an optional pattern after a colon. A step that differs is still named first."""
    found = [mismatch for mismatch in report._remarks[-1].mismatches if report.ok or mismatch.direction != UPDATE]
    if not found or not report._repeats or not report._has_confirmed_pairs:
        return report
    accepted = [rule for rule in accept if any(_is_accepted(mismatch, rule) for mismatch in found)]
    left = [mismatch for mismatch in found if not any(_is_accepted(mismatch, rule) for rule in accepted)]
    report = dataclasses.replace(report, _accepted=tuple(accepted))
    if not left:
        return report
    first = min(left, key=lambda mismatch: mismatch.step)
    rows = [Row(each.key, "differs", detail=f"{each.cause}: {each.detail}", phase=each.direction) for each in left]
    causes = " ".join(dict.fromkeys(f"--accept {mismatch.cause}" for mismatch in left))
    note = (
        f"The sides differ in the {' and the '.join(dict.fromkeys(mismatch.direction for mismatch in left))} of "
        f"{listed([mismatch.key for mismatch in left], 4)}, which no single step shows. If that is "
        f"meant, add {causes}."
    )
    located = report._located
    if report.verdict != "different":
        located = Difference(first.key, first.direction).in_step(first.step, "")
        report = dataclasses.replace(report, _first_mismatch=first)
    return dataclasses.replace(report, rows=(*rows, *report.rows), notes=(*report.notes, note), _located=located)


def _is_accepted(mismatch: Mismatch, rule: str) -> bool:
    cause, _, pattern = rule.partition(":")
    return cause == mismatch.cause and (not pattern or bool(matching(pattern, [mismatch.key], children=True)))
