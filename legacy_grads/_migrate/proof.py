"""`migrate --verify`: records a program, rewrites its project, and compares the program with its recording."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from .. import _changes as changes
from .._compare.options import Options
from .._compare.records.steps import BEYOND_CONVERSION
from .._compare.report.training import TrainingReport
from .._compare.stored.recording import Recording
from .._proof import training as api
from .._proof.runs import Job
from .._values.names import listed
from .._values.side import Side
from .._watch.lines import Place, checksum, name_from
from .._worker import environments
from ..errors import Error, RequestError
from .findings import Rule, Severity
from .located import LocatedFinding
from .migrate import Migration, Survey

_ABOUT_SEEDS = (changes.SEEDS.id, changes.NUMPY_SEEDS.id, changes.GRAPH_SEEDS.id, changes.DATASET_SEEDS.id)


class Verification(NamedTuple):
    report: TrainingReport
    left: list[LocatedFinding]
    executed: list[LocatedFinding]  # they were unknown, and the run that agrees has passed through them
    seeds: list[LocatedFinding]
    not_covered: list[str]
    elsewhere: list[LocatedFinding]  # in the files that the program never imports

    @property
    def ok(self) -> bool:
        return self.report.ok and not any(
            each.severity is not Severity.UNKNOWN or each.rule is Rule.UNREADABLE for each in self.left
        )


class Proof:
    """Making one checks all that can be checked before anything runs."""

    def __init__(
        self, program: str, era: str, sides: Sequence[str | None], steps: api.Training, survey: Survey, **worker: Any
    ) -> None:
        old, new = sides
        self.path = Path(program).with_name(f"{Path(program).stem}.{era}.npz")
        self._program, self._steps, self._survey = program, steps, survey
        side = Side.parse(era if old is None else old)
        self._old = Job("old", program, side, steps.args or (), is_python2=steps.is_python2, **worker)
        self._named_side = new
        self.new_side = new if new is not None else "latest-keras2" if survey.needs_keras2 else "latest"
        self._new = Job("new", program, Side.parse(self.new_side), is_python2=False, **worker)
        if not self._new.is_program or not os.path.isfile(program):
            raise RequestError(f"--verify takes the .py file of a program that trains, and {program} is none.")
        if self._new.side.is_under_run:
            raise RequestError("Migrated code runs without `run`, which would hide its faults. Take that out of --new.")
        if self._new.side.stack:
            environments.python_of(self._new.side.stack)

    def record(self, options: Options) -> bool:
        """False if an earlier recording serves. One is never replaced once the code that it shows has changed."""
        if self.path.exists() and not self._is_worth_replacing(Recording(self.path)):
            return False
        if self._survey.migrated:
            raise RequestError(
                f"{self._survey.migrated[0]} is migrated already, and there is no recording {self.path} of the old "
                "code. Restore the old code and run this again, or record a copy of it: "
                f"legacy-grads record OLD_COPY.py {self.path} --on {self._old.side}"
            )
        api.record(self._old, self.path, self._steps.steps, options)
        return True

    def _is_worth_replacing(self, recording: Recording) -> bool:
        folder = Path(os.path.realpath(self._program)).parent
        files = recording.remarks().files
        if files and all((folder / name).is_file() and checksum(folder / name) == files[name] for name in files):
            return True
        asked = self._steps
        if asked.args not in (None, recording.args):
            held = f"with the arguments `{' '.join(recording.args)}`" if recording.args else "with no arguments"
        elif not recording.holds(asked.steps or 0):
            held = f"for {recording.exact_steps} steps in a row"
        else:
            return False
        raise RequestError(
            f"{self.path} was recorded {held}, and the code has changed since. Ask for the same; or restore the old "
            "code, delete that file and run this again."
        )

    def counter_orders(self) -> dict[Path, bool]:
        """For the files of the recorded program alone: another program's optimizers may take the other order."""
        recording = Recording(self.path)
        order, files = recording.counter_is_raised_first(), recording.remarks().files
        paths = [path for path in self._survey.paths if name_from(self._program, path) in files]
        return {} if order is None else dict.fromkeys(paths, order)

    def has_stopgap(self, migration: Migration) -> bool:
        return not self._survey.files.isdisjoint(map(os.path.realpath, migration.stopgaps))

    def verify(self, migration: Migration, options: Options) -> Verification:
        if self._named_side is None and self.has_stopgap(migration):
            self.new_side = "latest-keras2"
        seeds = [each for each in migration.left if each.change in _ABOUT_SEEDS]
        left = [each for each in migration.left if each.change not in _ABOUT_SEEDS]
        job = self._new._replace(
            side=Side.parse(self.new_side), watched=sorted(set(filter(None, map(self._place_of, left))))
        )
        report = api.verify(job, self.path, self._steps, options)
        old, new = report._remarks
        names = {name_from(self._program, path): path for path in self._survey.paths}
        for name in names.keys() & new.files.keys():
            if checksum(names[name]) != new.files[name]:
                raise Error(f"The new side ran another version of {names[name]}. Give it the rewritten files.")
        own = self._survey.files | {os.path.realpath(path) for name, path in names.items() if name in new.files}
        elsewhere = [each for each in (*left, *seeds) if os.path.realpath(each.path) not in own]
        seeds = [each for each in seeds if os.path.realpath(each.path) in own]
        left = [each for each in left if os.path.realpath(each.path) in own and not (each.is_supplied and report.ok)]
        reached = set(map(tuple, new.executed)) if report.ok else set()
        executed = [each for each in left if self._place_of(each) in reached]
        left = [each for each in left if self._place_of(each) not in reached]
        on_keras2 = [each for each in left if each.rule is Rule.NEEDS_KERAS2 and "keras 3" not in new.runtime]
        left = [each for each in left if each not in on_keras2]
        gaps = [*report._reach.unreached, "what the program prints and saves"]
        if old.is_python2:
            gaps.append(BEYOND_CONVERSION)
        if on_keras2:
            gaps.append("Keras 3, beside which this graph fails; it needs tf-keras and TF_USE_LEGACY_KERAS=1")
        if (old.idle or new.idle) and report._reach.has_ended:
            gaps.append("the models and optimizers that took no step")
        unknown = sum(each.severity is Severity.UNKNOWN for each in left)
        if unknown:
            why = " that the run was not seen to reach" if report.ok else ""
            gaps.append(f"{unknown} unknown {'uses' if unknown > 1 else 'use'}{why}")
        unused = [str(path) for name, path in names.items() if name not in new.files and path in migration.relevant]
        if unused:
            gaps.append(f"files that the program did not import ({listed(unused, 3)})")
        return Verification(report, left, executed, seeds, gaps, elsewhere)

    def _place_of(self, finding: LocatedFinding) -> Place | None:
        """What a run must reach for a finding to be no longer unknown."""
        if finding.severity is not Severity.UNKNOWN or finding.rule is Rule.UNREADABLE or finding.run_at is None:
            return None
        return (name_from(self._program, finding.path), *finding.run_at)
