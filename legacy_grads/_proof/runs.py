"""The caller's view of a side that trains: a program or a model spec in a worker."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from .._changes.versions import Version
from .._compare.options import Options
from .._compare.pairing.by_hand import names_in
from .._compare.pairing.models import Matching
from .._compare.records.models import SharedData
from .._compare.records.operations import OperationTrace
from .._compare.records.pairs import Plan
from .._compare.records.ports import Inquiry
from .._compare.records.steps import MOST_SECONDS, Ending, Remarks, Setup, Step, StepResult
from .._compare.report import scope
from .._compare.rounding.by_nudges import COARSE_NUDGES, NUDGES
from .._compare.sides import NewRun, OldRun, Spreads
from .._compare.stored.recording import Recording
from .._run.eras import ERA_NAMES
from .._values.data_files import read_data
from .._values.files import Path
from .._values.side import Side
from .._watch.service import TrainingService
from .._watch.tensorflow.probes.service import ParityService
from .._watch.tensorflow.probes.subjects import ComparedSubject
from .._worker import specs
from .._worker.client import Worker
from .._worker.opening import ModelSource, delivered
from ..errors import FileError, ModelError, RequestError
from .model_sides import RunningNewModel, RunningOldModel, models_named

# With another seed for its hashes, a set of words would give each side another vocabulary.
_VARIABLES = {"PYTHONHASHSEED": "0"}
_FOR_SPECS = ("x", "y", "sample_weight", "class_weight", "batch_size", "steps")


class Job(NamedTuple):
    """What one side is to run."""

    name: str  # "old" or "new"
    spec: Any
    side: Side
    args: Sequence[str] = ()
    custom_objects: Any = None
    arguments: Mapping[str, Any] = {}  # for a model spec
    data: Path | None = None
    timeout: float | None = None
    verbose: bool = False
    era: str = ERA_NAMES[0]  # for the side word `run`
    watched: Sequence[tuple[str, int, bool]] = ()  # lines of a program, to learn which of them run
    weights: Any = None  # the file, for a model spec that has none of its own, or for an old program to start from
    folder: str | None = None  # where a program runs, if not in the current one
    is_python2: bool | None = None  # None leaves it to the code

    @property
    def is_program(self) -> bool:
        return specs.is_program(self.spec)

    def checked(self) -> Job:
        allowed = () if self.is_program else _FOR_SPECS
        extra = [key for key in self.arguments if key not in allowed]
        if self.is_program:
            extra += [key for key in ("data", "custom_objects") if getattr(self, key) is not None]
        if extra:
            why = "A program brings its own model and data" if self.is_program else "A model trains as it was compiled"
            raise RequestError(f"{why}, so `{extra[0]}` does not apply. Leave it out.")
        if not self.is_program:
            if self.args:
                raise RequestError(f"Only a program takes arguments, and {self.spec} is a model. Leave them out.")
            if self.folder is not None:
                raise RequestError(f"Only a program has a working folder, and {self.spec} is a model. Leave it out.")
            return self._replace(
                **ModelSource.checked(self.spec, self.custom_objects, self.side, self.weights)._asdict()
            )
        if not self.side.command and not os.path.isfile(self.spec):
            raise FileError(f"There is no file {os.fspath(self.spec)!r}. Name the program that trains.")
        if not self.side.command and self.folder is not None and not os.path.isdir(self.folder):
            raise FileError(f"There is no folder {self.folder!r}. Name the one that the new side is to run in.")
        return self._replace(spec=os.fspath(self.spec))


class CrashOfNewSide(ModelError):
    def __init__(self, message: str, places: Sequence[tuple[str, int]], old_version: Version) -> None:
        super().__init__(message)
        self.old_version = old_version
        self.places = places  # as in `Ending`


class _Choices(NamedTuple):
    """What later runs of the old side take over from its first, so that they take the same steps."""

    raised_first: dict[int, bool]
    unskippable: set[int]  # the steps after which the new side could not have skipped a training call


class Run:
    """A side that trains in a worker, as the old side or as one that follows it."""

    def __init__(self, job: Job, worker: Worker, choices: _Choices) -> None:
        """`choices` is kept up to date with what this side tells."""
        self.job = job
        self.worker = worker
        self.steps = 0
        self.has_ended = False
        self._choices = choices
        self._first: Callable[[], Any] | None = None
        self._old_version: Version | None = None  # of the Keras that this side follows

    def start_program(self, names: Mapping[str, str]) -> None:
        job = self.job
        self._first = self.worker.start(
            TrainingService.run_program, job.spec, list(job.args), dict(names), job.folder, job.is_python2
        )

    def start_spec(self, data: SharedData, names: Mapping[str, str]) -> None:
        self._first = self.worker.start(TrainingService.train_spec, data, dict(names))

    def next_step(self) -> Step | None:
        first, self._first = self._first, None
        may_skip = self.steps not in self._choices.unskippable
        step = self._unless_ended(first() if first else self.worker.ask(TrainingService.resume, may_skip))
        if step is not None:
            self._choices.raised_first.update(step.raised_first)
        return step

    def follow(self, step: Step | None) -> StepResult | None:
        first, self._first = self._first, None
        if step is not None and not step.is_ending:
            self._old_version = step.facts.keras
        result = self._unless_ended((first and first()) or self.worker.ask(TrainingService.resume, step))
        if result is not None and not result.can_skip and self.job.name == "new":
            self._choices.unskippable.add(self.steps)
        return result

    def _unless_ended(self, answer: object) -> Any:
        if not isinstance(answer, Ending):
            self.steps += 1
            return answer
        program = f"On the {self.job.name} side, {self.job.side}, {self.job.spec}"
        if answer.problem:
            when = f"after step {self.steps} " if self.steps else ""
            message = f"{program} {when}{answer.problem}{self.worker.end_of_log() if answer.shows_log else ''}"
            if self.job.name == "new" and answer.places and self._old_version is not None:
                raise CrashOfNewSide(message, answer.places, self._old_version)
            raise ModelError(message)
        if not self.steps and not (self.job.name == "new" and answer.has_weights):  # that is a difference
            raise ModelError(
                f"{program} ended without a step: it updated no weight and took no gradient in this process. Pass the "
                "arguments that make it train, after `--`; --verbose shows what it prints. Is it a model? Name the "
                f"function that builds it, as in {self.job.spec}:build."
            )
        self.has_ended = not answer.is_out_of_time
        return None

    def measures(self, step: Step) -> Sequence[Callable[[], Spreads]]:
        sizes = (*NUDGES, *COARSE_NUDGES) if step.can_repeat else ()
        return [functools.partial(self.worker.ask, TrainingService.spreads, size) for size in sizes]

    def take_plan(self, plan: Plan) -> None:
        self.worker.ask(TrainingService.take_plan, plan)

    def trained_weights(self) -> bytes:
        return self.worker.ask(TrainingService.trained_weights)

    def inquire(self) -> Inquiry:
        return self.worker.ask(TrainingService.inquire)

    def keep_model(self, number: int) -> None:
        self.worker.ask(TrainingService.keep_model, number)

    def as_old_model(self, number: int, entries_per_tensor: int) -> RunningOldModel | None:
        if not self.worker.ask(TrainingService.examine, number):
            return None
        return RunningOldModel(self.worker, {}, None, None, entries_per_tensor)

    def as_new_model(self, number: int) -> RunningNewModel | None:
        return RunningNewModel(self.worker) if self.worker.ask(TrainingService.examine, number) else None

    def remarks(self) -> Remarks:
        return self.worker.ask(TrainingService.remarks)


class WorkerLauncher:
    """Starts the runs of one comparison, each in a new worker."""

    def __init__(self, old: Job | Recording, new: Job | None, options: Options, shortens: bool) -> None:
        self.options = options
        self.notes: list[str] = []
        self.data: SharedData | None = old.data if isinstance(old, Recording) else None
        self.is_recorded = isinstance(old, Recording)
        self._old = old
        self._new = new
        self._shortens = shortens
        self._choices = _Choices({}, set())

    @contextlib.contextmanager
    def both_sides(self, plan: Plan, traced_step: int = 0) -> Iterator[tuple[OldRun, NewRun]]:
        old, new, options = self._old, self._new, self.options
        assert new is not None
        setup = dataclasses.replace(
            self._setup(new, follows=True, traced_step=traced_step),
            rtol=options.rtol,
            atol=options.atol,
            own_weights=options.own_weights,
            plan=plan,
            watched=list(new.watched),
        )
        if isinstance(old, Recording):
            with old.rewound(), self._running([(new, setup)]) as (run,):
                yield old, run
        else:
            leading = self._setup(old, follows=False, traced_step=traced_step, seconds=self._seconds(not traced_step))
            with self._running([(old, leading), (new, setup)]) as runs:
                yield runs[0], runs[1]

    def traced_operations(self, step: int, plan: Plan) -> tuple[Sequence[OperationTrace], Sequence[OperationTrace]]:
        with self.both_sides(plan, traced_step=step) as (old, new):
            assert isinstance(old, Run) and isinstance(new, Run)
            for _ in range(step):
                new.follow(old.next_step())
            return old.worker.ask(TrainingService.traced_operations), new.worker.ask(TrainingService.traced_operations)

    @contextlib.contextmanager
    def old_side(self, nudges: Sequence[float] = (), thins: bool = False) -> Iterator[tuple[OldRun, Sequence[NewRun]]]:
        old = self._old
        assert isinstance(old, Job)
        setups = [self._setup(old, follows=False, thins=thins, seconds=self._seconds(thins and not nudges))]
        setups += [self._setup(old, follows=True, nudge=nudge) for nudge in nudges]
        with self._running([(old, setup) for setup in setups]) as runs:
            yield runs[0], runs[1:]

    def _setup(self, job: Job, **role: Any) -> Setup:
        side, raised_first = job.side, self._choices.raised_first if job is self._old else {}
        era = job.era if side.is_under_run else None
        role.update(shortens=self._shortens, orders_sets=not isinstance(self._old, Recording) or self._old.orders_sets)
        if isinstance(self._old, Job) and self._old.is_program and self._old.weights is not None:
            role.update(weights=os.fspath(self._old.weights))
        return Setup(side.mode, side.keras, side.stack, era, raised_first=raised_first, **role)

    def _seconds(self, is_first_run: bool) -> float:
        """A later run goes as far as the first did, however long that takes."""
        return MOST_SECONDS if self._shortens and is_first_run else 0.0

    @contextlib.contextmanager
    def _running(self, sides: Sequence[tuple[Job, Setup]]) -> Iterator[list[Run]]:
        """All start at once."""
        with contextlib.ExitStack() as stack:
            runs = [Run(job, stack.enter_context(_worker_for(job)), self._choices) for job, _ in sides]
            for wait in [run.worker.start(TrainingService.set_up, setup) for run, (_, setup) in zip(runs, sides)]:
                wait()
            if runs[0].job.is_program:
                for run in runs:
                    run.start_program(self._names_for(run))
            else:
                self._start_specs(runs)
            yield runs

    def _names_for(self, run: Run) -> Mapping[str, str]:
        return self.options.names if run.job.name == "new" else {}

    def _start_specs(self, runs: list[Run]) -> None:
        sources = [
            delivered(run.worker, ModelSource(run.job.spec, run.job.custom_objects, run.job.weights)) for run in runs
        ]
        opening = [
            run.worker.start(TrainingService.open_spec, spec, objects, run.job.arguments, weights)
            for run, (spec, objects, weights) in zip(runs, sources)
        ]
        for wait in opening:
            wait()
        if self.data is None:
            first = runs[0]
            named = None if first.job.data is None else read_data(first.job.data)
            self.notes = first.worker.ask(ComparedSubject.choose_data, named)
            self.data = first.worker.ask(ComparedSubject.data)
        assert self.data is not None
        for run in runs:
            run.worker.ask(ComparedSubject.set_data, self.data)
        names = [
            self._paired(runs[0], run) if not self.is_recorded and run.job.name == "new" else self._names_for(run)
            for run in runs
        ]
        for run, its_names in zip(runs, names):
            run.start_spec(self.data, its_names)

    def _paired(self, old: Run, new: Run) -> dict[str, str]:
        """Two finished models have a better first guess than the order of making: that of their graphs."""
        outlines = [run.worker.ask(ParityService.outline) for run in (old, new)]
        weights = [run.worker.ask(ComparedSubject.weights) for run in (old, new)]
        matching = Matching(outlines, weights, self.options.names)
        models = models_named(old.job.spec, new.job.spec)
        self.notes += [] if matching.obstacles else scope.of_weights(matching, models, self.options.own_weights)[0]
        layers, mapped = matching.layers, names_in(self.options.names)[0]
        holders = {key.rpartition("/")[0] for key in weights[0]}
        pairs = [
            (one.rpartition("/")[2], other.rpartition("/")[2])
            for one, other in layers.items()
            if one in holders and one not in mapped
        ]
        is_plain = len({one for one, _ in pairs}) == len({other for _, other in pairs}) == len(pairs)
        return {**(dict(pairs) if is_plain and not matching.obstacles else {}), **self.options.names}


def _worker_for(job: Job) -> Worker:
    return Worker(job.side, service=TrainingService, verbose=job.verbose, timeout=job.timeout, variables=_VARIABLES)
