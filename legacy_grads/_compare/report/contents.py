"""What a report holds, apart from how it is shown."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field
from typing import Mapping, NamedTuple

from ..checks.operations import Parting
from ..records.row import Row

HEADINGS = ("difference", "step", "direction", "line", "")


class _Place(NamedTuple):
    layer: str
    direction: str  # "forward" or "backward"; in training also "data", "update", "start", "randomness" or "evaluation"


class Difference(_Place):
    """It unpacks as a pair. In training it also has the step, and the line of the program that took it."""

    step: int | None = None
    line: str | None = None
    operations: Parting | None = None  # where there are no layers

    def in_step(self, step: int, line: str) -> Difference:
        found = Difference(*self)
        found.step, found.line = step, line or None
        return found

    def at(self, operations: Parting) -> Difference:
        found = copy.copy(self)
        found.operations = operations
        return found

    def as_json(self) -> dict[str, object]:
        return {**self._asdict(), **({"operations": self.operations._asdict()} if self.operations else {})}

    def __repr__(self) -> str:
        more = "" if self.step is None else f", step={self.step}"
        return f"Difference(layer={self.layer!r}, direction={self.direction!r}{more})"


class Cause(NamedTuple):
    """A known change between versions that both sides' behaviour shows."""

    id: str
    explanation: str
    fix: str  # the edit to the new side that restores the old numbers
    layers: tuple[str, ...]


class ListedDifference(NamedTuple):
    """One of the independent differences in a training. `--accept` takes its id."""

    id: str
    direction: str
    layer: str  # or the weight, the array or the result
    step: int
    line: str | None
    causes: tuple[str, ...]
    detail: str
    keys: tuple[str, ...]  # all that a pattern must match to accept it
    accepted_by: str | None = None

    @property
    def is_accepted(self) -> bool:
        return self.accepted_by is not None

    def cells(self) -> tuple[str, ...]:
        """Under `HEADINGS`."""
        return self.id, str(self.step), self.direction, self.line or "", "accepted" if self.is_accepted else self.detail

    def as_json(self) -> dict[str, object]:
        shown = {name: value for name, value in self._asdict().items() if name not in ("keys", "accepted_by")}
        return {**shown, "accepted": self.is_accepted}


class Reach(NamedTuple):
    """How far a comparison of training got."""

    step: int = 0  # the last that was compared
    has_ended: bool = False
    skipped: int = 0
    evaluations: int = 0
    unreached: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()  # sentences


class Figures(NamedTuple):
    """One step. `error` is the largest of its tensors', leaving out what is explained as rounding."""

    step: int
    line: str
    old_loss: float | None
    new_loss: float | None
    error: float
    agrees: bool


class Scope(NamedTuple):
    """What two sides were compared on. All but the model are empty if no gradient could be taken."""

    model: str
    data: str = ""
    which_pass: str = ""  # inference or training
    weights: str = ""  # whose they were
    limits: tuple[str, ...] = ()

    def named(self) -> dict[str, str]:
        named = {"model": self.model, "data": self.data, "pass": self.which_pass, "weights": self.weights}
        return {name: value for name, value in named.items() if value}


@dataclass(frozen=True, repr=False)
class Contents:
    old: str
    new: str
    rows: tuple[Row, ...]
    target: Row | None = None  # the differentiated value itself, where both sides have it
    notes: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    # These two locate a difference, and do not decide whether there is one.
    forward: tuple[Row, ...] = ()  # each layer's output, in the order of the pass
    backward: tuple[Row, ...] = ()  # the gradients with respect to those and to the inputs, from last to first
    _located: Difference | None = None
    _layer_notes: tuple[str, ...] = ()  # those of the notes that say how the layers differ
    _other_settings: Mapping[str, str] = field(default_factory=dict)  # of layers that differ by no known cause
    _scope: Scope | None = None
    _has_confirmed_pairs: bool = True  # False if a difference may come from how the weights were paired
    _advice: str = ""  # on how to settle what is unresolved

    @property
    def _all_rows(self) -> tuple[Row, ...]:
        return self.rows if self.target is None else (self.target, *self.rows)

    @property
    def ok(self) -> bool:
        """Whether the two sides agree."""
        return bool(self.rows) and all(row.ok for row in self._all_rows)

    @property
    def verdict(self) -> str:
        """One of "ok", "different" and "unresolved". The last means that a gap may be only rounding."""
        if self.ok:
            return "ok"
        failing = {row.status for row in self._all_rows if not row.ok}
        return "unresolved" if failing == {"unresolved"} else "different"

    @property
    def max_error(self) -> float:
        """The largest error of any gradient that is not zero. It is infinite if one is missing or not finite."""
        return max((0.0 if row.status == "zero" else row.error for row in self.rows), default=math.inf)

    @property
    def first_difference(self) -> Difference | None:
        """The `.layer` and `.direction` where the sides first differ, and in training the `.step`; or None."""
        if self._located is not None:
            return self._located
        # Without the layers' outputs, it is the target or else the last layer that differs.
        if self.target is not None and not self.target.ok:
            return Difference(self.target.name, "forward")
        names = [row.name for row in self.rows if not row.ok]
        in_layers = [name.rpartition("/")[0] for name in names if "/" in name]
        return Difference((in_layers or names)[-1], "backward") if names else None
