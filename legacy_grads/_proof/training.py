"""Compares, records and verifies the training of a program or a model spec."""

from __future__ import annotations

import dataclasses
import os
from typing import Any, NamedTuple, Sequence

from .._compare.lockstep import compare_training
from .._compare.options import Options
from .._compare.records.steps import Remarks
from .._compare.report.public import Report
from .._compare.report.scope import Models
from .._compare.report.training import TrainingReport
from .._compare.stored import recording
from .._run.eras import era_for
from .._values.files import Path, require_writable
from .._values.writing import writable_status, written_whole
from .._worker import specs, view
from ..errors import FileError, RequestError
from .runs import Job, WorkerLauncher


class Training(NamedTuple):
    """What the caller said about training. None is for what was left out."""

    args: Sequence[str] | None = None
    steps: int | None = None
    new_args: Sequence[str] | None = None
    new_folder: str | None = None
    is_python2: bool | None = None  # of the program that was named first

    @classmethod
    def checked(cls, args: Any, steps: Any) -> Training:
        if steps is not None and (isinstance(steps, bool) or not isinstance(steps, int) or steps < 1):
            raise RequestError(f"`train_steps` must be a whole number of at least 1, but got {steps!r}.")
        return cls(_words("args", args), steps)

    def for_new_side(self, args: Any, folder: Any) -> Training:
        if folder is not None and not isinstance(folder, (str, os.PathLike)):
            raise RequestError(f"`new_dir` must be the path of a folder, but got {folder!r}.")
        return self._replace(
            new_args=_words("new_args", args), new_folder=None if folder is None else os.fspath(folder)
        )

    def applies_to(self, *specs_given: Any) -> bool:
        return any(self) or any(map(specs.is_program, specs_given))


def _words(name: str, args: Any) -> list[str] | None:
    if args is not None and not isinstance(args, (list, tuple)):
        raise RequestError(f'`{name}` must be a list, such as ["--batch-size", "8"], but got {args!r}.')
    return None if args is None else list(map(str, args))


class Recorded(NamedTuple):
    steps: int
    remarks: Remarks

    def __str__(self) -> str:
        lines = [f"{self.steps} steps on {self.remarks.runtime}.", *self.remarks.notes]
        if self.remarks.unreached:
            lines.append(f"Not reached: {'; '.join(self.remarks.unreached)}.")
        if self.remarks.idle:
            lines.append(f"No step was taken by {'; '.join(self.remarks.idle)}.")
        return "\n".join([*lines, *view.notes_on(self.remarks.saved)])


def parity(old: Job, new: Job, steps: int | None, options: Options, out: Path | None = None) -> Report:
    if old.is_program != new.is_program:
        raise RequestError(f"One of {old.spec} and {new.spec} is a program, and the other a model. Name two of a kind.")
    old, new = old.checked(), _in_era(new, old.side.stack).checked()
    if out is not None:
        _require_new_file(out, old)
    options = options._replace(wants_weights=out is not None)
    options.progress("Starting both sides")
    report = _compared(WorkerLauncher(old, new, options, steps is None), steps, old.spec, new)
    notes = (
        [f"Both sides started from {os.fspath(old.weights)!r}, so no initializer was compared."]
        if old.is_program and old.weights is not None
        else []
    )
    if out is not None and report.ok:
        with written_whole(out) as file:
            file.write(report._weights)
    if out is not None:
        notes.append(f"Those weights were {'' if report.ok else 'not '}written to {os.fspath(out)!r}.")
    return dataclasses.replace(report, notes=(*report.notes, *notes), _weights=b"")


def _require_new_file(out: Path, old: Job) -> None:
    if not old.is_program or old.weights is None:
        raise RequestError("`out` is for the trained weights of a program. Name their file as `weights`.")
    status = writable_status(os.fspath(out))
    if status is not None and status.st_size:
        raise FileError(
            f"Cannot write {os.fspath(out)!r}: that would replace a file. Choose another, or delete it first."
        )


def record(job: Job, path: Path, steps: int | None, options: Options) -> Recorded:
    job = _without_weights(job).checked()
    require_writable(path, job.spec, job.data, job.custom_objects)
    launcher = WorkerLauncher(job, None, options, steps is None)
    return Recorded(*recording.write(launcher, steps, path, job.spec, job.args, job.side.stack))


def verify(job: Job, path: Path, training: Training, options: Options) -> TrainingReport:
    old, job = recording.Recording(path), _without_weights(job)
    name = os.fspath(path)
    if job.is_program != specs.is_program(old.spec):
        raise RequestError(
            f"{name!r} is a recording of {old.spec}. Name a {'model' if job.is_program else 'program'} to verify."
        )
    if not old.holds(training.steps or 0):
        raise RequestError(
            f"{name!r} holds {old.exact_steps} steps in a row. Ask for no more, or record it again with more."
        )
    job = _in_era(job._replace(args=old.args if training.args is None else training.args), old.stack).checked()
    options.progress("Starting the new side")
    steps = training.steps or (None if old.shortens else old.length + 1)
    return _compared(WorkerLauncher(old, job, options, old.shortens), steps, name, job)


def _without_weights(job: Job) -> Job:
    if job.is_program and job.weights is not None:
        raise RequestError("Only `parity` starts a program from `weights`. Leave it out.")
    return job


def _in_era(job: Job, old_stack: str | None) -> Job:
    """Under `run`, the new side stands in for the old side's stack."""
    return job._replace(era=era_for(old_stack))


def _compared(launcher: WorkerLauncher, steps: int | None, old_name: str, new: Job) -> TrainingReport:
    report = compare_training(launcher, steps, " ".join([str(Models(old_name, new.spec)), *new.args]))
    on_files = view.notes_on(path for remarks in report._remarks for path in remarks.saved)
    return dataclasses.replace(report, notes=(*report.notes, *on_files))
