"""Sorts the rows that differ into independent faults. What merely follows from one belongs to it."""

from __future__ import annotations

import dataclasses
import math
import re
from typing import Hashable, NamedTuple, Sequence

from ... import _changes as changes
from ..._changes import ports
from ..causes.in_ports import PortCause
from ..causes.step_evidence import StepSide
from ..records.row import Row
from ..records.steps import (
    DATA,
    EVALUATION,
    GRADIENT,
    LOSS,
    MOVES,
    OF_SKIPPED_STEPS,
    PHASES,
    RETURNED,
    START,
    UPDATE,
    Facts,
)
from ..report.contents import Cause

DIRECTIONS = {DATA: "data", LOSS: "forward", GRADIENT: "backward", RETURNED: "backward", EVALUATION: "evaluation"}
_SAME_KINDS = {"gradientdescent": "sgd", "momentum": "sgd"}
_USUAL_KINDS = {"sgd", "adam", "rmsprop", "adagrad", "adadelta", "adamax", "nadam", "ftrl"}
_ZERO_IF_LEFT_OUT = ("decay", "weight_decay", "clipnorm", "clipvalue")
# Each makes the new rate one multiple of the old. Other causes are named after the setting that they explain.
OF_THE_RATE = (changes.LR_ARGUMENT.id, changes.ADADELTA_RATE.id, changes.ADAGRAD_DEFAULTS.id)
_SAME_FACTOR = 1e-3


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
    at_the_end: Facts | None = None  # the new side's, for what follows the last step

    @property
    def rate_factor(self) -> float | None:
        """The new side's rate as a multiple of the old side's, if both are numbers."""
        rates = [side.number("learning_rate") for side in self.sides or ()]
        return rates[1] / rates[0] if rates and all(rates) else None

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
    def has_one_factor(self) -> bool:
        return not self.causes.keys().isdisjoint(OF_THE_RATE)

    @property
    def may_be_in_the_rate(self) -> bool:
        is_unknown = self.phase == UPDATE and self.first.rate_factor is None and not (self.causes or self.settings)
        return is_unknown or any(name.endswith("learning_rate") for name in self.settings)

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
        self._factors: dict[frozenset[str], float] = {}  # the last `rate_factor`, for each set of trained weights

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
            if row.phase in (GRADIENT, UPDATE) and not row.key.endswith(OF_SKIPPED_STEPS):
                fault.settings = {**entry.other_settings(), **fault.settings}
            if row.phase == GRADIENT:
                self._spoilt.setdefault(row.key, key)
            fault.rows.setdefault(row.name, in_step(row, entry))
            shown.setdefault(key, []).append(row)
        if entry.rate_factor is not None:
            self._factors[entry.trained] = entry.rate_factor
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
            if row.key.endswith(OF_SKIPPED_STEPS) and row.phase == DATA:
                own, follows = (DATA, entry.trained), self._of_skipped_data(row)
            elif row.key.endswith(OF_SKIPPED_STEPS):
                own, follows = row.key, self._of_skipped_rate(entry, row, found)
            elif row.phase == DATA:
                own, follows = (DATA, entry.trained), None
                upstream = None if entry.has_old_data else own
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
            if isinstance(key, tuple)
            and key[0] == kind
            and (kind[2] or (settings <= fault.settings.keys() and not _has_another_factor(entry, fault)))
        )
        return next(known, (kind, frozenset(settings), entry.index))

    def _of_skipped_data(self, row: Row) -> Hashable:
        """The fault in the same part of the batch, such as its x; None if there is none."""
        part = row.key.split()[0]
        in_data = (pair for pair in self._found.items() if pair[1].phase == DATA)
        return next((key for key, fault in in_data if any(each.split()[0] == part for each in fault.keys)), None)

    def _of_skipped_rate(self, entry: Entry, row: Row, beside: Sequence[tuple[Hashable, Row, bool]]) -> Hashable:
        """The fault in the rate that the steps around these show too; None if there is none."""
        factors = [each for each in (*self._factors.values(), entry.rate_factor) if each] or [1.0]
        is_as_around = min(factors) * (1 - _SAME_FACTOR) <= row.slope <= max(factors) * (1 + _SAME_FACTOR)
        keys = [
            key
            for key, fault in self._found.items()
            if fault.may_be_in_the_rate and (is_as_around or not fault.has_one_factor)
        ]
        if entry.rate_factor != 1:
            keys += [key for key, each, _ in beside if each.phase == UPDATE and key not in self._found]
        return keys[-1] if keys else None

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


def _has_another_factor(entry: Entry, fault: Fault) -> bool:
    """Whether this step's rates differ in a way that the fault's cause does not explain."""
    factors = 1.0, fault.first.rate_factor or 1.0
    is_known = any(math.isclose(entry.rate_factor or 1.0, each, rel_tol=_SAME_FACTOR) for each in factors)
    return fault.has_one_factor and not is_known


def in_step(row: Row, entry: Entry) -> Row:
    if row.line:
        return dataclasses.replace(row, detail=row.line + (row.detail and f": {row.detail}"))
    if entry.sides is None:
        return row
    return dataclasses.replace(row, detail=f"step {entry.number}" + (row.detail and f": {row.detail}"))
