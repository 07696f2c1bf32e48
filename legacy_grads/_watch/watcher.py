"""What a framework must offer for its training to be compared. The old and the new side's roles use nothing else.

A watcher patches its framework, and reports to its `steps` what the program does: `take_in` when weights are made,
`begin` or `fed` before a forward pass, `derived` with the gradients, `applying` before an update, and `settle` before
anything that is no part of the step. It reports results to `evaluated`, and may leave out a training call
that `skips` allows. It takes the seed of each random op from its `draws`.
"""

from __future__ import annotations

from typing import Callable, Mapping, Sequence

from numpy import ndarray

from .._compare.records.operations import OperationTrace
from .._compare.records.orders import Order
from .._compare.records.steps import Facts
from .._values.protocol import Protocol
from .draws import Draws
from .steps import Steps, Weights
from .watched import WatchedStep


class Watcher(Protocol):
    steps: Steps
    draws: Draws
    raised_first: dict[int, bool]  # which way each race in the framework went. The new side is given the old side's

    @property
    def weights(self) -> Weights: ...

    def install(self, enter_stack: Callable[[], object]) -> None:
        """Patches the framework. `enter_stack` imports TensorFlow with the side's mode and Keras."""

    def trace_operations(self, step: int) -> Sequence[OperationTrace]:
        """Comes before `install`. The result fills as that step is taken, or stays empty if this watcher cannot."""

    def facts_of(self, step: WatchedStep) -> Facts:
        """The settings in which causes are looked for."""

    def can_repeat(self, step: WatchedStep) -> bool:
        """Whether its `repeat` can be run now. Else rounding is measured by running the whole program again."""

    def runtime(self, step: WatchedStep | None) -> str:
        """What took this step, for the report's head."""

    def notes(self, is_old_side: bool) -> list[str]: ...

    def order(self) -> Order | None:
        """How the rows of the step that is beginning were put in order; None if this watcher cannot tell."""

    def averages(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        """The averaged copies, by the key of the weight that each follows. `values` are the weights at the end."""

    def schedules(self) -> dict[str, ndarray]:
        """As in `Remarks`."""

    def unreached(self) -> list[str]:
        """What the steps so far say nothing about, such as later epochs."""

    def idle(self) -> list[str]:
        """The models and optimizers that took no step."""
