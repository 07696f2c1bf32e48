"""What the old side and the new one are told of their program."""

from __future__ import annotations

from typing import (
    Callable,
    Collection,
    Hashable,
    Mapping,
)

from numpy import ndarray

from .._compare.records.evaluations import Evaluation, Reading
from .._compare.records.pairs import Plan
from .._compare.records.steps import Remarks, Step, Weight
from .watched import WatchedStep

Again = Callable[[], Mapping[str, ndarray]]  # makes an evaluation once more, and leaves no trace
NO_STEP, _NO_PLAN = Step(0), Plan()


class Role:
    """What a side does with its steps: the old side tells them, and the new side follows."""

    @property
    def step(self) -> Step:
        """The old side's next, if this side follows it."""
        return NO_STEP

    @property
    def plan(self) -> Plan:
        return _NO_PLAN

    def prepare(self) -> None:
        """Comes before anything that both sides must do alike."""

    def take_in(self, made: list[Weight], is_initial: bool, is_in_step: bool) -> None:
        """These weights have got a first value; with `is_initial`, from their initializers."""

    def start(self, values: dict[str, ndarray]) -> dict[str, ndarray]:
        """Returns the weights that the step starts from."""
        return values

    def feed(self, data: dict[str, ndarray], kind: str) -> dict[str, ndarray]:
        """Returns the data to take the step on."""
        return data

    def preview(self, data: dict[str, ndarray]) -> dict[str, ndarray]:
        """For a shuffled batch that a loop has drawn, and will take a step on. Returns the one that it gets."""
        return data

    def goes_on_with(self, keys: Collection[str]) -> bool:
        """Whether an update of these weights belongs to the step that has just updated others."""
        return False

    def ends_with_update(self) -> bool:
        """Whether a call that only applies gradients belongs to the step that took the last of them."""
        return True

    def finish(self, watched: WatchedStep) -> list[ndarray] | None:
        """Returns what the program is given in place of `watched.returned`."""
        return watched.returned

    def evaluated(self, evaluation: Evaluation, again: Again | None) -> dict[str, ndarray]:
        """Returns the values that the program is given in place of these."""
        return {}

    @property
    def takes_readings(self) -> bool:
        """A watcher whose framework has no evaluations of its own reports all that may be one."""
        return False

    def read(self, reading: Reading) -> None: ...

    def skips(self, call: Hashable, is_possible: bool) -> bool:
        """Whether the next training call is left out."""
        return False

    def may_skip(self, count: int) -> bool:
        """Comes after a call that was left out: whether so many more may be at once."""
        return True

    def count_skipped(self, count: int) -> None:
        """So many have been."""

    def conclude(self, values: dict[str, ndarray]) -> None:
        """The program has ended, with these weights."""

    def remarks(self, of_watcher: Remarks) -> Remarks:
        """Adds its own."""
        return of_watcher
