"""The old side: it takes its steps as it would anyway, and tells each to the caller."""

from __future__ import annotations

import threading
import time
from typing import Any, Callable, Hashable

import numpy as np
from numpy import ndarray

from .._compare.records import sparse_rows
from .._compare.records.evaluations import READ, Evaluation, Reading
from .._compare.records.steps import EXACT_STEPS, Draw, Ending, Setup, Step, Tensor, Weight
from .._compare.stored import thinning
from . import nudging, streams
from .restarts import OldStarts
from .role import Again, Role
from .watched import WatchedStep
from .watcher import Watcher

_ENTRIES_PER_VALUE, _FEWEST_ENTRIES = 2**16, 2**6  # of an evaluation. The second holds once a step has `_MOST_ENTRIES`
_MOST_ENTRIES, _MOST_EVALUATIONS = 2**20, 2**12
_GRACE = 10  # seconds, for a program that has run out of time to come to its next step


class Leader(Role):
    """`tell` hands a step to the caller, and returns whether the other side can skip training calls."""

    def __init__(self, watcher: Watcher, tell: Callable[[Step | Ending], object], setup: Setup) -> None:
        self.is_interrupted = False  # in the middle of whatever it did, so that its models cannot be examined
        self.last: WatchedStep | None = None
        self.trained_values: Callable[[list[Weight]], dict[str, ndarray]] | None = None  # to start from
        self._watcher = watcher
        self._tell = tell
        self._setup = setup
        self._may_skip = False
        self._deadline = float("inf")
        self._evaluations: list[Evaluation] = []
        self._entries = self._skipped = 0
        self._number = 0
        self._draws: list[Draw] = []
        self._known: dict[str, ndarray] = {}  # each weight as the other side last heard of it
        self._made: list[Weight] = []
        self._starts = OldStarts()

    def take_in(self, made: list[Weight], is_initial: bool, is_in_step: bool) -> None:
        self._made += [weight for weight in made if weight.key not in self._known]
        if self.trained_values is not None:
            self._watcher.weights.write(self.trained_values(made))
        values = self._watcher.weights.read(weight.key for weight in made)
        self._starts.initialized(values)
        self._known.update(values)

    def feed(self, data: dict[str, ndarray], kind: str) -> dict[str, ndarray]:
        """The program may shuffle its arrays in place before the step is told."""
        return {name: np.array(each) for name, each in data.items()}

    def finish(self, watched: WatchedStep) -> list[ndarray] | None:
        self.last = watched
        after: dict[str, Tensor] = {
            key: sparse_rows.change(watched.before[key], value)
            for key, value in _changed(watched.after, watched.before).items()
        }
        gradients: dict[str, Tensor] = dict(watched.gradients)
        before = _changed(watched.before, self._known)
        self._known.update(watched.after)
        if (
            self._setup.thins
            and sum(value.size for value in after.values() if isinstance(value, ndarray)) > thinning.WHOLE_STEP
        ):
            self._thin(watched, after, gradients)
        step = self._step(
            line=watched.line,
            before=before,
            after=after,
            gradients=gradients,
            losses=watched.losses,
            data=watched.data,
            data_kind=watched.data_kind,
            returned=watched.returned,
            facts=self._watcher.facts_of(watched),
            can_repeat=self._watcher.can_repeat(watched),
            operations=watched.operations,
        )
        self._may_skip = bool(self._tell(step)) and self._setup.shortens
        self.last = watched.without_weights()
        if self._number == EXACT_STEPS and self._setup.seconds:
            self._start_clock()
        self._stop_if_late()
        return watched.returned

    def conclude(self, values: dict[str, ndarray]) -> None:
        self._deadline = float("inf")
        self._tell(
            self._step(before=_changed(values, self._known), is_ending=True, averages=self._watcher.averages(values))
        )

    def _step(self, **parts: Any) -> Step:
        """With all that has happened since the last."""
        self._number += 1
        self._draws = self._watcher.draws.taken()
        step = Step(
            self._number,
            weights=self._made,
            initial=self._starts.last,
            earlier_initial=self._starts.earlier,
            draws=self._draws,
            numpy_draws=streams.taken_marks(),
            raised_first=dict(self._watcher.raised_first),
            evaluations=self._evaluations,
            skipped=self._skipped,
            skipped_data=self._watcher.steps.skipped_data(),
            **parts,
        )
        self._made, self._starts, self._evaluations = [], OldStarts(), []
        self._entries = self._skipped = 0
        return step

    def evaluated(self, evaluation: Evaluation, again: Again | None) -> dict[str, ndarray]:
        if self._watcher.steps.current is None:
            self._stop_if_late()
        if len(self._evaluations) < _MOST_EVALUATIONS:
            kept = evaluation.thinned(_ENTRIES_PER_VALUE if self._entries < _MOST_ENTRIES else _FEWEST_ENTRIES)
            self._evaluations.append(kept)
            self._starts.evaluated()
            self._entries += sum(value.size for value in kept.values.values())
        return {}

    @property
    def takes_readings(self) -> bool:
        return len(self._evaluations) < _MOST_EVALUATIONS

    def read(self, reading: Reading) -> None:
        if reading.kind != READ and not reading.has_gradients:
            self.evaluated(
                Evaluation(reading.kind, reading.line, reading.step, {"value": reading.value}, reading.inputs), None
            )

    def skips(self, call: Hashable, is_possible: bool) -> bool:
        self._stop_if_late()
        has_room = len(self._evaluations) < _MOST_EVALUATIONS // 2
        return self._may_skip and is_possible and has_room and not self._watcher.steps.pace.is_due(call)

    def count_skipped(self, count: int) -> None:
        self._skipped += count

    def _start_clock(self) -> None:
        self._deadline = time.monotonic() + self._setup.seconds
        timer = threading.Timer(self._setup.seconds + _GRACE, self._interrupt)
        timer.daemon = True
        timer.start()

    def _interrupt(self) -> None:
        """For a program that has gone on to something that never ends, such as serving."""
        while not self._watcher.steps.lock.acquire(blocking=False):  # the caller may be working on the last step
            time.sleep(_GRACE)
        self.is_interrupted = self._deadline < time.monotonic()
        self._stop_if_late()
        self._watcher.steps.lock.release()

    def _stop_if_late(self) -> None:
        while time.monotonic() > self._deadline:
            with self._watcher.steps.lock:
                self._tell(Ending(is_out_of_time=True))

    def _thin(self, watched: WatchedStep, after: dict[str, Tensor], gradients: dict[str, Tensor]) -> None:
        """The program goes on from the weights as they are stored, which is where the other side will be."""
        large = [key for key, value in after.items() if isinstance(value, ndarray) and value.size > thinning.SAMPLE]
        after.update({key: thinning.of_update(watched.before[key], watched.after[key]) for key in large})
        whole = {key: value for key, value in watched.gradients.items() if isinstance(value, ndarray)}
        gradients.update({key: thinning.of_gradient(whole[key]) for key in large if key in whole})
        stored = {key: thinning.weight_after(watched.before[key], after[key]) for key in large}
        self._watcher.weights.write(stored)
        self._known.update(stored)

    def spreads(self, size: float) -> dict[str, float]:
        """Takes the last step twice more, from weights nudged one way and the other."""
        takes = self._nudged_take(size), self._nudged_take(-size)
        self._watcher.draws.replay(None)
        return nudging.gaps(*takes)

    def _nudged_take(self, size: float) -> WatchedStep:
        step = self.last
        assert step is not None
        gradients = step.gradients
        moved = _changed({key: value for key, value in step.after.items() if key not in gradients}, step.before)
        weights = {  # what moves without a gradient, such as a moving statistic, is not nudged
            key: value if key in moved else nudging.nudged_where_used(value, size, gradients.get(key))
            for key, value in step.before.items()
        }
        self._watcher.draws.replay(self._draws)
        return self._watcher.steps.repeated(step, weights)


def _changed(values: dict[str, ndarray], earlier: dict[str, ndarray]) -> dict[str, ndarray]:
    return {key: value for key, value in values.items() if key in earlier and not np.array_equal(value, earlier[key])}
