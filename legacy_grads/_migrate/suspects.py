"""Reads a program for the known changes that no run shows: those behind a crash, and a few behind other numbers."""

from __future__ import annotations

import dataclasses
import os
import shlex
from pathlib import Path
from typing import Sequence

from .. import _changes as changes
from .._changes.reasons import SUSPECTED
from .._changes.versions import KERAS_3, TF_2_15, Version
from .._compare.report.training import TrainingReport
from .._run.eras import OLD_NAMES, name_of
from .findings import Rule, Severity
from .layout import groups_of
from .located import LocatedFinding
from .reading import Reading

_MOST_SHOWN = 3


def advice_on_crash(program: str, places: Sequence[tuple[str, int]], old: Version) -> str:
    """`places` are the program's lines in the traceback. Empty if `migrate` knows nothing that helps."""
    era = _era_of(old)
    known = [each for each in _findings(program, era) if each.rule is not Rule.UNVERIFIED]
    for path, line in reversed(places):
        on_line = (each for each in known if each.line == line and each.severity is Severity.CRASHES)
        there = [each for each in on_line if os.path.realpath(each.path) == os.path.realpath(path)]
        if there:
            return "\n".join(["Known changes on that line:", *map(str, there[:_MOST_SHOWN])])
    command = f"legacy-grads migrate {shlex.quote(program)} --from {era}"
    return f"`{command}` lists what has changed for this program." if known else ""


def with_suspects(report: TrainingReport, program: str) -> TrainingReport:
    """If a difference is left that has no cause."""
    if report._old_version is None or all(each.causes or each.is_accepted for each in report.differences):
        return report
    era = _era_of(report._old_version)
    unseen = {change.id for change in changes.all_changes() if change.skips.parity == SUSPECTED}
    found = [each for each in _findings(program, era) if each.change in unseen and each.severity is Severity.CHANGES]
    notes = [f"The code shows a change that may explain this: {each}" for each in found[:_MOST_SHOWN]]
    suspects = tuple(dict.fromkeys(each.change or "" for each in found))
    return dataclasses.replace(report, notes=(*report.notes, *notes), _suspects=suspects)


def _era_of(version: Version) -> str | None:
    """The nearest that is no older. None for Keras 3."""
    if version >= KERAS_3:
        return None
    return name_of(next((era for era in OLD_NAMES if version <= era), TF_2_15))


def _findings(program: str, era: str | None) -> list[LocatedFinding]:
    if era is None:
        return []
    (group,) = groups_of([Path(program)])
    reading = Reading(group, era, {}, {file.path for file in group})
    return [each for found in reading.findings(reading.codes).values() for each in found]
