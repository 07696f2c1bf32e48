"""Compares, records and verifies the training of a program or a model spec."""

from __future__ import annotations

import os
from typing import Any, NamedTuple, Sequence

from .._parity.options import Options
from .._parity.report import Report
from .._parity.scope import Models
from .._run.eras import era_for
from .._values.files import Path, require_writable
from .._worker import specs
from ..errors import RequestError
from . import recording
from .lockstep import Lockstep
from .report import TrainingReport
from .runs import Job, Launcher

DEFAULT_STEPS = 20


class Training(NamedTuple):
    """What the caller said about training. None is for what was left out."""

    args: Sequence[str] | None = None
    steps: int | None = None

    @classmethod
    def checked(cls, args: Any, steps: Any) -> Training:
        if steps is not None and (isinstance(steps, bool) or not isinstance(steps, int) or steps < 1):
            raise RequestError(f"`train_steps` must be a whole number of at least 1, but got {steps!r}.")
        if args is not None and not isinstance(args, (list, tuple)):
            raise RequestError(f'`args` must be a list, such as ["--batch-size", "8"], but got {args!r}.')
        return cls(None if args is None else list(map(str, args)), steps)

    def applies_to(self, *specs_given: Any) -> bool:
        return bool(self.args) or self.steps is not None or any(map(specs.is_program, specs_given))


def parity(old: Job, new: Job, steps: int | None, options: Options) -> Report:
    if old.is_program != new.is_program:
        raise RequestError(f"One of {old.spec} and {new.spec} is a program, and the other a model. Name two of a kind.")
    old, new = old.checked(), _in_era(new, old.side.stack).checked()
    launcher = Launcher(options)
    options.progress("Starting both sides")
    with launcher.running(old, [(new, 0.0)]) as (old_run, new_run):
        lockstep = Lockstep(launcher, old_run, new_run, _named(old.spec, new))
        lockstep.take(steps or DEFAULT_STEPS)
    return lockstep.report()


def record(job: Job, path: Path, steps: int | None, options: Options) -> recording.Recorded:
    job = job.checked()
    require_writable(path, job.spec, job.data, job.custom_objects)
    return recording.write(Launcher(options), job, steps or DEFAULT_STEPS, path)


def verify(job: Job, path: Path, training: Training, options: Options) -> TrainingReport:
    old = recording.Recording(path)
    name = os.fspath(path)
    if job.is_program != specs.is_program(old.spec):
        raise RequestError(
            f"{name!r} is a recording of {old.spec}. Name a {'model' if job.is_program else 'program'} to verify."
        )
    if (training.steps or 0) > old.length and not old.is_whole:
        raise RequestError(f"{name!r} holds {old.length} steps. Ask for no more, or record it again with more.")
    job = _in_era(job._replace(args=old.args if training.args is None else training.args), old.stack).checked()
    launcher = Launcher(options)
    launcher.data = old.data
    options.progress("Starting the new side")
    with launcher.running(None, [(job, 0.0)]) as (new,):
        lockstep = Lockstep(launcher, old, new, _named(name, job))
        lockstep.take(training.steps or old.length + old.is_whole)
    return lockstep.report()


def _in_era(job: Job, old_stack: str | None) -> Job:
    """Under `run`, the new side stands in for the old side's stack."""
    return job._replace(era=era_for(old_stack))


def _named(old: str, new: Job) -> str:
    return " ".join([str(Models(old, new.spec, False)), *new.args])
