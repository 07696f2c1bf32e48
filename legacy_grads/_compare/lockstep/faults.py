"""Sorts the rows that differ into independent faults. What merely follows from one belongs to it."""

from __future__ import annotations

import dataclasses
import re
from typing import Hashable, NamedTuple, Sequence

from ..._changes import ports
from ..causes.in_ports import PortCause
from ..causes.step_evidence import StepSide
from ..records.row import Row
from ..records.steps import DATA, EVALUATION, GRADIENT, LOSS, MOVES, PHASES, RETURNED, START, UPDATE
from ..report.contents import Cause

DIRECTIONS = {DATA: "data", LOSS: "forward", GRADIENT: "backward", RETURNED: "backward", EVALUATION: "evaluation"}
_SAME_KINDS = {"gradientdescent": "sgd", "momentum": "sgd"}
_USUAL_KINDS = {"sgd", "adam", "rmsprop", "adagrad", "adadelta", "adamax", "nadam", "ftrl"}
_ZERO_IF_LEFT_OUT = ("decay", "weight_decay", "clipnorm", "clipvalue")


class Entry(NamedTuple):
    """A step that has been compared, less its tensors."""

    index: int  # type: ignore[assignment]  # among those
    number: int  # among all that the program takes
    line: str
    rows: list[Row]
    losses: Sequence[Sequence[float]] = ((), ())
    sides: tuple[StepSide, StepSide] | None = None  # None for what is no step
    trained: frozenset[str] = frozenset()
    has_old_data: bool = True
    is_explained: bool = True  # False if a port's gradients differ even with its known mistakes mended

    def other_settings(self) -> dict[str, str]:
        """The optimizers' numbers that differ, by names such as "adam_epsilon"."""
        if self.sides is None:
            return {}
        kinds = [_SAME_KINDS.get(side.kind, side.kind) for side in self.sides]
        old, new = (_numbers_of(side) for side in self.sides)
        if kinds[0] != kinds[1] and _USUAL_KINDS.issuperset(kinds):
            return {"update:optimizer": f"{kinds[0]} against {kinds[1]}"}
        if kinds[0] == kinds[1] and all(
            side.optimizer.family and "learning_rate" in _numbers_of(side) for side in self.sides
        ):
            old, new = ({**dict.fromkeys(_ZERO_IF_LEFT_OUT, 0.0), **each} for each in (old, new))
        return {
            f"{self.sides[1].kind}_{name}": f"{name} is {value} against {new[name]}"
            for name, value in old.items()
            if new.get(name, value) != value
        }


def _numbers_of(side: StepSide) -> dict[str, float]:
    settings = {name.replace("global_", ""): value for name, value in side.optimizer.settings.items()}
    return {name: value for name, value in settings.items() if isinstance(value, (float, bool))}


@dataclasses.dataclass
class Fault:
    first: Entry
    roots: list[Row]  # of that step, in the order of comparison
    keys: set[str] = dataclasses.field(default_factory=set)  # of its roots in all steps
    rows: dict[str, Row] = dataclasses.field(default_factory=dict)  # with those that follow, each as it first differed
    causes: dict[str, Cause] = dataclasses.field(default_factory=dict)
    settings: dict[str, str] = dataclasses.field(default_factory=dict)  # as `Entry.other_settings`
    in_port: dict[str, PortCause] = dataclasses.field(default_factory=dict)  # more on those causes

    @property
    def phase(self) -> str:
        return self.roots[0].phase

    @property
    def is_in_forward_pass(self) -> bool:
        """As a port's cause shows, even if the first loss hardly moves."""
        return any(not found.updates and name != ports.MISSING_DETACH.id for name, found in self.in_port.items())

    @property
    def direction(self) -> str:
        if self.phase == START and self.first.index == 1:
            return START
        return DIRECTIONS.get(LOSS if self.phase == GRADIENT and self.is_in_forward_pass else self.phase, "update")


class Faults:
    def __init__(self) -> None:
        self._found: dict[Hashable, Fault] = {}
        self._spoilt: dict[
            str, Hashable
        ] = {}  # the weights whose optimizer has had other gradients, and by which fault

    def all(self) -> list[Fault]:
        return list(self._found.values())

    def knows(self, entry: Entry, rows: Sequence[Row]) -> bool:
        """Whether these rows would add no fault."""
        return all(key in self._found for key, _, _ in self._sorted(entry, rows))

    def add(self, entry: Entry, rows: Sequence[Row]) -> list[tuple[Fault, list[Row]]]:
        """Returns the faults that this step shows, each with its rows."""
        shown: dict[Hashable, list[Row]] = {}
        for key, row, is_root in self._sorted(entry, rows):
            fault = self._found.setdefault(key, Fault(entry, []))
            if is_root:
                fault.keys.add(row.key)
                if fault.first is entry and (not fault.roots or row.phase == fault.phase):
                    fault.roots.append(row)
            if row.phase in (GRADIENT, UPDATE):
                fault.settings = {**entry.other_settings(), **fault.settings}
            if row.phase == GRADIENT:
                self._spoilt.setdefault(row.key, key)
            fault.rows.setdefault(row.name, in_step(row, entry))
            shown.setdefault(key, []).append(row)
        return [(self._found[key], rows) for key, rows in shown.items()]

    def _sorted(self, entry: Entry, rows: Sequence[Row]) -> list[tuple[Hashable, Row, bool]]:
        """Each row with its fault, and whether it is a root of that."""
        found: list[tuple[Hashable, Row, bool]] = []
        # The new side is given the old side's batch and weights, so those spoil nothing.
        upstream: Hashable = None  # the fault that reaches all that this step computes
        loaded: Hashable = None
        with_gradient = {row.key for row in entry.rows if row.phase == GRADIENT}
        for row in sorted(
            rows, key=lambda row: PHASES.index(UPDATE if row.phase == MOVES and row.key in with_gradient else row.phase)
        ):
            own: Hashable
            if row.phase == DATA:
                own, follows = (DATA, entry.trained), None
                upstream = None if entry.has_old_data or row.key.endswith("skipped steps") else own
            elif row.phase == START:
                own, follows = (START, entry.line), None
                loaded = own
            elif row.phase in (LOSS, GRADIENT, RETURNED):
                # Where the loss is near enough in one step, its gradients may still show the fault.
                earlier = (LOSS, entry.trained) if (LOSS, entry.trained) in self._found else None
                in_gradients = self._found.get((GRADIENT, entry.trained))
                if earlier is None and in_gradients is not None and in_gradients.is_in_forward_pass:
                    earlier = GRADIENT, entry.trained
                own = LOSS if row.phase == LOSS else GRADIENT, entry.trained
                follows = upstream or earlier
                upstream = follows or own
            elif row.phase == EVALUATION:
                own = self._of_evaluation(row, rows)
                in_passes = [
                    key for key, fault in self._found.items() if fault.phase == LOSS or fault.is_in_forward_pass
                ]
                is_forward = upstream is not None and any(each.phase == LOSS for each in rows)
                follows = next(filter(None, [is_forward and upstream, loaded, *in_passes]), None)
            else:
                # A step may become too small to move a weight.
                is_stalled = row.key in with_gradient and row.status != "missing"
                phase = UPDATE if is_stalled else row.phase
                own = self._of_update(entry, row, phase)
                is_reached = any(each.key == row.key and each.phase == GRADIENT for each in rows) or (
                    row.key not in entry.trained and any(each.phase == LOSS for each in rows)
                )
                follows = None if phase == MOVES else (is_reached and upstream) or self._spoilt.get(row.key)
            found.append((follows or own, row, follows in (None, own)))
        return found

    def _of_update(self, entry: Entry, row: Row, phase: str) -> Hashable:
        """Momentum carries a fault on into steps whose settings agree again."""
        kind = phase, entry.trained, "moving_" in row.key, row.status == "missing"
        settings = set(entry.other_settings())
        known = (
            key
            for key, fault in self._found.items()
            if isinstance(key, tuple) and key[0] == kind and (settings <= fault.settings.keys() or kind[2])
        )
        return next(known, (kind, frozenset(settings)))

    def _of_evaluation(self, row: Row, rows: Sequence[Row]) -> Hashable:
        """A metric that differs by itself is one fault, wherever it is reported."""
        kind, _, name = row.key.rpartition("/")
        place = EVALUATION, kind, row.line
        beside = [each.key for each in rows if (each.phase, each.key.rpartition("/")[0], each.line) == place]
        if (
            place in self._found
            or any("loss" in key or key.endswith("data") for key in beside)
            or re.search(r"\d", name)
        ):
            return place
        return EVALUATION, re.sub("^val_", "", name)


def in_step(row: Row, entry: Entry) -> Row:
    if row.line:
        return dataclasses.replace(row, detail=row.line + (row.detail and f": {row.detail}"))
    if entry.sides is None:
        return row
    return dataclasses.replace(row, detail=f"step {entry.number}" + (row.detail and f": {row.detail}"))
