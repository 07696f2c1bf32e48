"""Takes two sides through their training together."""

from __future__ import annotations

from ..report.training import TrainingReport
from ..sides import Launcher
from .one_run import Lockstep


def compare_training(launcher: Launcher, steps: int, name: str) -> TrainingReport:
    """`name` says what is compared, for the report's head."""
    lockstep = Lockstep(launcher)
    lockstep.take(steps)
    return lockstep.report(name)
