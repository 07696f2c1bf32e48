"""Lists the differences of a run under ids, and lets those pass that the caller accepts."""

from __future__ import annotations

import dataclasses
import re
from typing import Collection, Iterator, Mapping, NamedTuple, Sequence

from ... import _changes as changes
from ..._values.names import matching
from ..causes.in_ports import PortCause
from ..records.row import Row
from ..records.steps import EVALUATION, GRADIENT, LOSS, MOVES, START, UPDATE, Mismatch
from ..report.contents import Difference, ListedDifference
from ..report.public import Report
from .faults import OF_THE_RATE, Fault

_ONE_FACTOR = 0.05
IN_SETTINGS = (*OF_THE_RATE, changes.DECAY.id)  # they show in the settings, whatever the gradients


class Listed(NamedTuple):
    """One fault or mismatch. It has an entry for each of its causes, and for each part that none explains."""

    place: Difference
    rows: Sequence[Row]
    entries: list[ListedDifference]
    fault: Fault | None = None

    @property
    def is_accepted(self) -> bool:
        return all(entry.is_accepted for entry in self.entries)

    def judged_rows(self) -> list[Row]:
        return [dataclasses.replace(row, status="accepted") for row in self.rows] if self.is_accepted else [*self.rows]


def place_of(fault: Fault, layers: Mapping[str, str]) -> Difference:
    """`layers` has each weight's. Gradients flow from the last layer, so the last that differs is the first."""
    alike = [row.key for row in fault.roots if row.phase == fault.phase]
    if fault.phase == GRADIENT:
        alike = [key for key in reversed(list(layers)) if key in alike] or alike
    place = Difference(layers.get(alike[0]) or alike[0], fault.direction)
    lines = [found.line for found in fault.in_port.values() if bool(found.updates) == (fault.direction == "update")]
    return place.in_step(
        max(fault.roots[0].step, 1) if fault.roots[0].line else fault.first.number,
        next(filter(None, [*lines, fault.roots[0].line]), fault.first.line),
    )


def of_fault(fault: Fault, place: Difference, layers: Mapping[str, str], in_model: Report | None) -> Listed:
    """`layers` has each weight's. `in_model` compares the model of the fault's first step layer by layer."""
    entry = ListedDifference("", place.direction, place.layer, place.step or 0, place.line, (), "", tuple(fault.keys))
    causes = {**{cause.id: cause for cause in (in_model.causes if in_model is not None else ())}, **fault.causes}
    entries = [
        entry._replace(
            id=cause.id,
            direction="update" if cause.id in IN_SETTINGS else entry.direction,
            layer=cause.layers[0],
            causes=(cause.id,),
            keys=cause.layers,
        )
        for cause in causes.values()
    ]
    entries = [_in_port(each, fault.in_port[each.id]) if each.id in fault.in_port else each for each in entries]
    is_in_optimizer = fault.phase in (UPDATE, MOVES) and any(key in fault.first.trained for key in fault.keys)
    if is_in_optimizer or fault.phase in (LOSS, GRADIENT):
        settings = {name: detail for name, detail in fault.settings.items() if not _explains(list(causes), name)}
        entries += [entry._replace(id=name, direction="update", detail=detail) for name, detail in settings.items()]
    own = [each for each in entries if each.direction == place.direction]
    explained = {layer for each in own if each.causes for layer in each.keys}
    places = dict(in_model._other_settings if in_model is not None else {})
    if not own or _comes_first(place.layer, explained, in_model) or _is_more_than(own, fault):
        places = {place.layer: fault.roots[0].detail, **places}
    elif fault.phase == MOVES and explained and not fault.settings:
        places.update((layers.get(row.key) or row.key, row.detail) for row in fault.roots)
    without_cause = [
        entry._replace(
            id=f"{place.direction}:{layer}",
            layer=layer,
            detail=detail,
            keys=entry.keys if in_model is None else (layer,),
        )
        for layer, detail in places.items()
        if layer not in explained or _is_more_than(own, fault)
    ]
    entries = sorted(
        [*entries, *without_cause], key=lambda each: (each.direction != place.direction, each.layer != place.layer)
    )
    return Listed(place, list(fault.rows.values()), entries, fault)


def _in_port(entry: ListedDifference, found: PortCause) -> ListedDifference:
    direction = "update" if found.updates else "forward" if entry.direction == "data" else entry.direction
    return entry._replace(direction=direction, line=found.line or entry.line, step=found.step)


def _comes_first(layer: str, explained: Collection[str], in_model: Report | None) -> bool:
    """Whether the forward pass differs in this layer before it reaches any with a cause."""
    order = [] if in_model is None else [row.key for row in in_model.forward]
    is_known = all(each in order or each == LOSS for each in explained)
    is_differing = in_model is not None and any(row.key == layer and not row.ok for row in in_model.forward)
    return is_known and is_differing and set(explained).isdisjoint(order[: order.index(layer) + 1])


def _is_more_than(entries: Sequence[ListedDifference], fault: Fault) -> bool:
    """Whether the first updates differ in a way that these settings of the optimizer cannot bring about."""
    if fault.phase != UPDATE or fault.first.sides is None or not entries:
        return not fault.first.is_explained and fault.phase in (LOSS, GRADIENT)
    slopes = [row.slope for row in fault.roots]
    has_one_factor = max(slopes) - min(slopes) <= _ONE_FACTOR * abs(max(slopes))
    if all("epsilon" in each.id for each in entries):
        return has_one_factor and all(row.is_proportional and abs(row.slope - 1) > _ONE_FACTOR for row in fault.roots)
    carries_rates = fault.first.sides[0].number("momentum") and fault.first.sides[0].optimizer.steps
    are_rates = all(
        each.id.endswith(("learning_rate", changes.LR_ARGUMENT.id, changes.ADADELTA_RATE.id)) for each in entries
    )
    is_measurable = max(slopes) > _ONE_FACTOR and max(slopes) < 1 / _ONE_FACTOR  # else one side's is mostly rounding
    return are_rates and is_measurable and not carries_rates and not has_one_factor


def _explains(causes: Sequence[str], setting: str) -> bool:
    name = setting.partition("_")[2]
    of_sums = changes.ADAGRAD_DEFAULTS.id, changes.ADAGRAD_BY_NAME.id
    is_a_default = name == "initial_accumulator_value" and any(each in causes for each in of_sums)
    is_a_formula = f"{setting.partition('_')[0]}_formula" in causes and name != "learning_rate"
    return (
        is_a_default
        or is_a_formula
        or any(name in cause or (name == "learning_rate" and cause in OF_THE_RATE) for cause in causes)
    )


def without_explained_settings(found: Sequence[Listed]) -> list[Listed]:
    """A port's optimizer that has another formula has it at every step."""
    causes = [name for each in found if each.fault for name in each.fault.in_port]

    def is_explained(each: Listed) -> bool:
        settings = each.fault.settings if each.fault else {}
        return all(not entry.causes and entry.id in settings and _explains(causes, entry.id) for entry in each.entries)

    return [each for each in found if not is_explained(each)]


def of_mismatches(mismatches: Sequence[Mismatch], numbers: Sequence[int]) -> Iterator[Listed]:
    """`numbers` has the program's number for each step that was compared."""
    for each in mismatches:
        step = numbers[min(each.step, len(numbers)) - 1] if numbers else 1
        detail = f"{each.cause}: {each.detail}" if each.cause else each.detail
        yield of_row(
            Row(each.key, "differs", detail=detail, phase=each.direction), step, each.cause, each.detail, each.line
        )


def of_row(row: Row, step: int, cause: str, detail: str, line: str = "") -> Listed:
    """For what no single step shows."""
    name = (
        f"{cause or row.phase}:{row.key}"
        if (row.phase == START and cause != changes.ports.FORGET_BIAS.id) or not cause
        else cause
    )
    entry = ListedDifference(
        name, row.phase, row.key, step, line or None, (cause,) if cause else (), detail, (row.key,)
    )
    return Listed(Difference(row.key, row.phase).in_step(step, line), [row], [entry])


def accepting(found: Sequence[Listed], rules: Sequence[str]) -> list[Listed]:
    """In order. Within a step the start comes first, and else what the step itself shows."""

    def judged(entry: ListedDifference) -> ListedDifference:
        return entry._replace(accepted_by=next((rule for rule in rules if _covers(rule, entry)), None))

    ordered = sorted(
        found,
        key=lambda each: (
            each.place.step,
            each.place.direction != START,
            each.place.direction == EVALUATION,
            each.fault is None,
        ),
    )
    return [each._replace(entries=list(map(judged, each.entries))) for each in ordered]


def _covers(rule: str, entry: ListedDifference) -> bool:
    name, _, pattern = rule.partition(":")
    if rule == entry.id:
        return True
    if name != (entry.causes[0] if entry.causes else entry.id.partition(":")[0]):
        return False
    patterns = [pattern, re.sub(r"/\*$", "", pattern)]  # a cause may know only the layer
    return not pattern or all(any(matching(each, [key], children=True) for each in patterns) for key in entry.keys)
