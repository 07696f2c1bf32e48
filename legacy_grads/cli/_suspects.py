"""Adds what `migrate` knows of a program to a comparison that crashes, or that finds no cause."""

from __future__ import annotations

import os
from typing import Callable

from .._compare.report.public import Report
from .._compare.report.training import TrainingReport
from .._proof.runs import CrashOfNewSide
from .._values.side import Side
from .._worker.specs import is_program
from ..errors import ModelError


def explained(compare: Callable[[], Report], program: str, old: Side | None, new: Side) -> Report:
    """`program` is the new side's. `old` is None for a recording."""
    if not (is_program(program) and os.path.isfile(program)) or new.is_under_run or old == new:
        return compare()
    try:
        report = compare()
    except CrashOfNewSide as crash:
        from .._migrate.suspects import advice_on_crash

        advice = advice_on_crash(program, crash.places, crash.old_version)
        raise ModelError(f"{crash}\n{advice}".rstrip()) from None
    if report.ok or report.old == report.new or not isinstance(report, TrainingReport):
        return report
    from .._migrate.suspects import with_suspects  # the rules take a while to import

    return with_suspects(report, program)
