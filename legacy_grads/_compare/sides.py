"""What a comparison asks of its two sides. A side may be a process, a model in this process, or a file.

A `start_` method returns a function that waits for the result, so that both sides can work at once.
"""

from __future__ import annotations

from typing import Any, Callable, ContextManager, Mapping, Sequence

from numpy import ndarray

from .._values.gradients import Gradients
from .._values.protocol import Protocol
from .._values.selectors import Selector
from .options import Options
from .records.models import Outline, SecondLook, SharedData, Trace
from .records.operations import OperationTrace
from .records.pairs import Plan
from .records.ports import Inquiry
from .records.steps import Remarks, Step, StepResult

ENTRIES_PER_TENSOR = 2**17  # of each layer's output, that a running side sends
Spreads = Mapping[str, float]  # how far a side differs from itself, by the name of a row


class OldModel(Protocol):
    """The old side of one gradient: what the new side is given, and compared with."""

    data: SharedData | None
    data_origin: str  # as in "8 rows of made-up data"
    is_made_up: bool  # the data
    outline: Outline
    weights: dict[str, ndarray]
    given: dict[str, Any]  # the arguments that the caller chose, and not the spec
    has_weights: bool  # False if `weights` has only their shapes, since the new side holds the same already
    entries_per_row: int
    notes: list[str]

    def ask_for(self, wrt: Selector) -> None:
        """Narrows the gradients that a side takes, if it has not taken them yet."""

    def start_pass(self) -> Callable[[], tuple[Gradients, Trace]]: ...

    def start_second_look(self, keys: Sequence[str]) -> Callable[[], SecondLook]: ...

    def reach_of_kinks(self, keys: Sequence[str]) -> Mapping[str, ndarray]: ...

    def operations(self) -> Sequence[OperationTrace]:
        """Of a raw graph or function. Empty for anything else."""

    def device_notes(self) -> list[str]: ...


class NewModel(Protocol):
    """The new side of one gradient."""

    def outline(self) -> Outline: ...

    def weights(self) -> dict[str, ndarray]: ...

    def take_data(self, data: SharedData) -> bool:
        """False if this side can only bring its own."""

    def choose_own_data(self) -> list[str]:
        """Returns notes on it."""

    def set_arguments(self, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> None: ...

    def set_weights(self, values: Mapping[str, ndarray]) -> None: ...

    def start_pass(self, entries_per_row: int) -> Callable[[], tuple[Gradients, Trace]]: ...

    def gradients(self) -> Gradients:
        """The same without a trace, which is quicker."""

    def second_look(self, keys: Sequence[str]) -> SecondLook: ...

    def reach_of_kinks(self, keys: Sequence[str]) -> Gradients: ...

    def operations(self) -> Sequence[OperationTrace]: ...

    def device_notes(self) -> list[str]: ...


class OldRun(Protocol):
    """The old side's training."""

    has_ended: bool  # by itself, once there is no next step

    def next_step(self) -> Step | None:
        """None once the program has ended, or its time is up."""

    def measures(self, step: Step) -> Sequence[Callable[[], Spreads]]:
        """Of the last step's rounding, one for each of the nudges. There are none if it cannot be taken again."""

    def keep_model(self, number: int) -> None:
        """Keeps the model and the batch of the last step, which has this number."""

    def as_old_model(self, number: int, entries_per_tensor: int) -> OldModel | None:
        """What was kept, once the training is over; None if that cannot be compared layer by layer."""

    def remarks(self) -> Remarks: ...


class NewRun(Protocol):
    """The training of a side that follows the old one."""

    def follow(self, step: Step | None) -> StepResult | None:
        """None once the program has ended. `step` is None once the old side's has."""

    def take_plan(self, plan: Plan) -> None:
        """Pairs the weights in another way from the next step on."""

    def trained_weights(self) -> bytes:
        """Those that the old side started from, as a file of this side's framework."""

    def inquire(self) -> Inquiry:
        """Of a port whose last step differs in its loss or its gradients."""

    def keep_model(self, number: int) -> None: ...

    def as_new_model(self, number: int) -> NewModel | None: ...

    def remarks(self) -> Remarks: ...


class Launcher(Protocol):
    """Starts the training from its beginning, as often as a comparison needs."""

    options: Options
    notes: list[str]
    data: SharedData | None  # of a model spec, once the old side has chosen it
    is_recorded: bool  # the old side then gives its steps, and cannot be run by itself

    def both_sides(self, plan: Plan) -> ContextManager[tuple[OldRun, NewRun]]: ...

    def traced_operations(self, step: int, plan: Plan) -> tuple[Sequence[OperationTrace], Sequence[OperationTrace]]:
        """Runs both sides up to that step, for the operations behind the calls for gradients around it."""

    def old_side(
        self, nudges: Sequence[float] = (), thins: bool = False
    ) -> ContextManager[tuple[OldRun, Sequence[NewRun]]]:
        """With a copy for each nudge, which follows it from weights that are nudged that far."""
