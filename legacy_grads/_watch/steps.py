"""Cuts what the program does into steps.

A step stays open after its update, until the program computes something else. So the assignments that follow it, such
as clipping the weights or copying them to a target network, count as part of it however they are written.
"""

from __future__ import annotations

import contextlib
import os
import re
import threading
from collections import deque
from typing import (
    Any,
    Callable,
    Collection,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)

import numpy as np
from numpy import ndarray

from .._compare.records.evaluations import Evaluation, sum_of_squares
from .._compare.records.steps import INPUT, LOOSE, Gradient, OptimizerFacts, Weight
from .._values import nest
from .._values.framework_types import Tensors
from .._values.patching import Depth
from .._values.protocol import Protocol
from . import background, callers
from .pace import Pace
from .role import Again, Role
from .watched import Derivation, WatchedStep

_MOST_LOOSE_ARRAYS = 16
_NUMBERS = re.compile("^(float|u?int|bool)")


class Weights(Protocol):
    """The program's weights, as a watcher knows them. An optimizer's state and a metric's counters are none."""

    own_work: Depth  # true while the watcher itself computes, which is none of the program's doing

    def newly_live(self) -> list[Weight]:
        """Those that have got their first value since the last call."""

    def read(self, keys: Iterable[str] | None = None) -> dict[str, ndarray]:
        """By default all that have a value. The arrays do not change afterwards."""

    def write(self, values: Mapping[str, ndarray]) -> None: ...


class Steps:
    def __init__(self, weights: Weights, tensor_class: Callable[[], type] = lambda: ndarray) -> None:
        """`tensor_class` gives the class of the framework's tensors that hold values."""
        self.role = Role()
        self.lock = threading.RLock()
        self.paused = Depth()  # true while a request of the caller is answered
        self.closed = 0  # how many steps have ended
        self.has_weights = False
        self.skipped = 0  # how many training calls have been left out
        self.pace = Pace()
        self.shortens = False  # whether evaluations may be cut
        self._skipped_data: dict[str, ndarray] = {}
        self._last_skipped: tuple[Hashable, Callable[[int], object]]
        self._last_values: dict[str, ndarray] = {}  # of the weights whose session has closed
        self._loose: deque[Any] = deque(maxlen=_MOST_LOOSE_ARRAYS)
        self._weights = weights
        self._tensor_class = tensor_class
        self._process = os.getpid()
        self._open: WatchedStep | None = None
        self._repeated: WatchedStep | None = None
        self._calls = self._calls_running = 0

    @property
    def is_off(self) -> bool:
        is_ours = self._weights.own_work or (self.paused and self._repeated is None)
        return bool(is_ours) or os.getpid() != self._process

    @property
    def current(self) -> WatchedStep | None:
        return self._repeated or self._open

    @contextlib.contextmanager
    def call(self) -> Iterator[None]:
        """Around a tf.function or a batch. Gradients that one call takes before any update are one step's."""
        self._calls += not self._calls_running
        self._calls_running += 1
        try:
            yield
        finally:
            self._calls_running -= 1

    def note_arrays(self, values: Tensors) -> None:
        """For a step whose data is not handed over in one place. These may be it."""
        for each in nest.flatten(values):
            is_array = issubclass(type(each), (ndarray, self._tensor_class())) and len(each.shape) > 0
            if is_array and _NUMBERS.search(each.dtype.name) and not any(each is other for other in self._loose):
                self._loose.append(each)

    def settle(self) -> None:
        """Ends the open step, if its update is done."""
        if self.is_off or self._repeated is not None:
            return
        self.role.prepare()
        if self._open is not None and (self._open.derivations or self._open.applied is not None):
            with self.lock:
                if self._open is not None and (self._open.applied is not None or all(self._have_moved(self._open))):
                    self.close()
        self.take_in()

    def take_in(self, again: Iterable[Weight] = (), is_initial: bool = True) -> None:
        """Tells the role of weights that have got a value. Those in `again` have been initialised once more."""
        made = list(dict.fromkeys([*self._weights.newly_live(), *again]))
        if made:
            self.has_weights = True
            with self.lock:
                self.role.prepare()
                self.role.take_in(made, is_initial, self._open is not None)
                if self._open is not None:
                    self._open.before.update(self._weights.read(weight.key for weight in made))

    def begin(self) -> WatchedStep:
        """For whatever is about to take gradients."""
        if self._repeated is not None:
            return self._repeated
        with self.lock:
            self.role.prepare()
            step = self._open
            if step is not None and (step.applied is not None or (step.derivations and not self._is_unfinished(step))):
                self.close()
            self.take_in()
            if self._open is None:
                self._open = WatchedStep(self.role.start(self._weights.read()))
            self._open.call = self._calls
            self._open.line = callers.program_line()
            return self._open

    def _is_unfinished(self, step: WatchedStep) -> bool:
        return bool(self._calls_running) and step.call == self._calls and not any(self._have_moved(step))

    def _have_moved(self, step: WatchedStep) -> list[bool]:
        """For each weight whose gradient is not zero; one False if there is none."""
        keys = [key for key, gradient in step.gradients.items() if key in step.before and gradient.any()]
        now = self._weights.read(keys)
        return [not np.array_equal(now[key], step.before[key]) for key in now] or [False]

    def fed(self, data: dict[str, ndarray], kind: str) -> dict[str, ndarray]:
        step = self.begin()
        step.data, step.data_kind = data if step is self._repeated else self.role.feed(data, kind), kind
        return step.data

    def derived(self, derivation: Derivation) -> None:
        step = self.current
        if step is None or (step.applied is not None and step is not self._repeated):
            step = self.begin()  # a persistent tape may be asked again after an update
        step.derivations.append(derivation)
        step.line = callers.program_line()

    def applying(self, keys: Collection[str], optimizer: OptimizerFacts) -> None:
        """Comes before an optimizer's update in eager mode."""
        if self._repeated is not None:
            return
        with self.lock:
            step = self._open or self.begin()
            if step.applied is not None and not (step.applied.isdisjoint(keys) and self.role.goes_on_with(keys)):
                step = self._split(step, step.applied)
            step.applied = {*(step.applied or ()), *keys}
            step.optimizers.append(optimizer)
            step.line = callers.program_line()

    def awaits_update(self) -> WatchedStep | None:
        """The open step, if an optimizer is yet to apply its gradients."""
        step = self._open
        return step if step and step.derivations and not step.optimizers and self.role.ends_with_update() else None

    def _split(self, step: WatchedStep, applied: set[str]) -> WatchedStep:
        """The gradients that the first optimizer was not given go on to the next step."""
        own = [each for each in step.derivations if not applied.isdisjoint(each.gradients)]
        later = [each for each in step.derivations if applied.isdisjoint(each.gradients)]
        later += [each._replace(gradients=_without(each.gradients, applied)) for each in own]
        step.derivations = [each._replace(gradients=_only(each.gradients, applied)) for each in own]
        step.repeat = None
        self.close()
        following = self.begin()
        following.derivations, following.model = [each for each in later if each.gradients], step.model
        return following

    def returning(self, returned: list[ndarray]) -> list[ndarray]:
        """For a call that gives gradients and updates nothing. Returns what the program is given in their place.

        Gradients with respect to weights may be followed by assignments, so their step stays open.
        """
        step = self.current
        assert step is not None
        step.returned = returned
        if step is self._repeated or not all(key.startswith(INPUT) for key in step.gradients):
            return returned
        return self.close() or returned

    def evaluated(
        self,
        kind: str,
        values: Mapping[str, ndarray],
        inputs: Sequence[float] = (),
        again: Again | None = None,
        cut: str = "",
    ) -> dict[str, ndarray]:
        """For results that are no gradients. Returns those that the program is given in their place."""
        numbers = {name: value for name, value in values.items() if value.size and _NUMBERS.search(value.dtype.name)}
        if not numbers or self.is_off or self._repeated is not None or background.is_reading_ahead():
            return {}
        with self.lock:
            self.role.prepare()
            step = self.closed + self.skipped + (self._open is not None)
            return self.role.evaluated(
                Evaluation(kind, callers.program_line(), step, numbers, list(inputs), cut), again
            )

    def skips(self, call: Hashable, is_possible: bool) -> bool:
        """Comes before a training call that the watcher could leave out. `call` is equal for those that repeat."""
        self.settle()
        is_skipped = self._open is None and self.role.skips(call, is_possible)
        if not is_skipped:
            self.pace.count_taken(call)
        return is_skipped

    def leave_out(self, call: Hashable, data: Iterable[tuple[str, ndarray]], advance: Callable[[int], object]) -> None:
        """The watcher has taken this call's data, named by its parts. `advance` counts on for so many calls."""
        for name, value in data:
            self._skipped_data[name] = self._skipped_data.get(name, 0) + np.array([value.size, sum_of_squares(value)])
        self._last_skipped = call, advance
        self.leave_out_more(1)

    def leave_out_more(self, count: int) -> None:
        """For calls like the last that was left out, which the program has not even made."""
        call, advance = self._last_skipped
        advance(count)
        self.skipped += count
        self.pace.count_skipped(call, count)
        self.role.count_skipped(count)

    def skipped_data(self) -> dict[str, ndarray]:
        """Since the last call."""
        found, self._skipped_data = self._skipped_data, {}
        return found

    def close(self) -> list[ndarray] | None:
        """Returns what the program is given in place of the step's `returned`."""
        with self.lock:
            step, self._open = self._open, None
            assert step is not None
            self.closed += 1
            step.after = self._weights.read()
            if step.returned is not None and any(self._have_moved(step)):
                step.returned = None
            if step.data_kind == LOOSE:
                step.data = {f"array {at}": np.asarray(each) for at, each in enumerate(self._loose)}
            self._loose.clear()
            self.pace.stepped(sum(each.size for each in (*step.data.values(), *step.gradients.values())))
            return self.role.finish(step)

    def end(self, has_crashed: bool) -> None:
        """The program, or its session, will do no more."""
        self.settle()
        if not self.is_off and self._open is not None and self._open.derivations and not has_crashed:
            self.close()
        if not self.is_off:
            self._last_values.update(self._weights.read())

    def conclude(self) -> None:
        """The program has ended by itself."""
        with self.lock:
            self.end(has_crashed=False)
            if self.closed:
                self.role.conclude(self._last_values)

    def repeated(self, step: WatchedStep, weights: Mapping[str, ndarray]) -> WatchedStep:
        """Takes a step again from these weights, and leaves no trace of it. Its `after` lacks those with a gradient."""
        assert step.repeat is not None
        kept = self._weights.read(weights)
        with step.repeat.restored():
            self._weights.write(weights)
            self._repeated = again = WatchedStep({})
            try:
                step.repeat.run()
                again.after = self._weights.read(weights.keys() - again.gradients.keys())
            finally:
                self._repeated = None
        self._weights.write(kept)
        return again


def _only(gradients: dict[str, Gradient], keys: set[str]) -> dict[str, Gradient]:
    return {key: value for key, value in gradients.items() if key in keys}


def _without(gradients: dict[str, Gradient], keys: set[str]) -> dict[str, Gradient]:
    return {key: value for key, value in gradients.items() if key not in keys}
