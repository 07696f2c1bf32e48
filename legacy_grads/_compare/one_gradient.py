"""Compares a new side with an old one, from sharing the data to the finished report."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Mapping

from .._values.gradients import Gradients
from .._values.names import listed
from ..errors import Error
from .checks import operations, tolerance
from .checks.tensors import compare_paired
from .diagnosis import diagnosed, optimizer_notes
from .options import Options
from .pairing.models import Matching
from .records.models import DATA_ARGUMENTS, IN_CODE, Outline, Trace
from .records.observation import Observation, rows_in
from .report import scope
from .report.contents import Difference, Scope
from .report.public import Report
from .rounding import settled
from .rounding.in_float64 import InFloat64
from .sides import NewModel, OldModel


class Comparison:
    def __init__(self, old: OldModel, new: NewModel, options: Options, models: scope.Models) -> None:
        self._old = old
        self._new = new
        self._options = options
        self._models = models
        self._shares_data = True
        self.observed: Observation | None = None  # the new side, once it has run

    def report(self, *, inherits: bool, own_arguments: Mapping[str, Any] = {}) -> Report:
        """With `inherits`, the new side takes the old side's arguments where it has none.

        `own_arguments` are those that it was given in place of the old side's.
        """
        old, new = self._old, self._new
        notes = self._share_data()
        outline, weights = new.outline(), new.weights()
        matching = Matching((old.outline, outline), (old.weights, weights), self._options.names)
        if matching.obstacles:
            return dataclasses.replace(_obstructed(old.outline, outline, matching), _scope=Scope(str(self._models)))

        def start_new() -> Callable[[], tuple[Gradients, Trace]]:
            given = {key: value for key, value in old.given.items() if key not in own_arguments}
            defaults = old.outline.arguments if inherits else {}
            new.set_arguments(_for_new(given, matching), _for_new(defaults, matching))
            if not self._options.own_weights:
                new.set_weights(matching.weights_for_new(old.weights))
            return new.start_pass(old.entries_per_row)

        self._options.progress("Taking the gradients")
        asked = old.given.get("of")
        wait_for_old, wait_for_new = old.start_pass(), start_new()
        before, found = Observation(old.outline, old.weights, *wait_for_old()), wait_for_new()
        if old.given.get("of") is not asked:
            found = start_new()()
        self.observed = after = Observation(new.outline(), weights, *found)
        report = self._verdict(before, after, matching)
        if report.verdict == "different" and old.outline.layers is None and outline.layers is None:
            report = self._with_operations(report)
        weights_note, whose = scope.of_weights(matching, self._models, self._options.own_weights)
        notes = [*old.notes, *notes, *weights_note, *matching.notes, *before.gradients.notes]
        notes += [f"{key} is disconnected: {reason}." for key, reason in before.gradients.disconnected.items()]
        if report.rows and all(row.status == "zero" for row in report.rows):
            notes.append("Every gradient is zero on both sides, which shows nothing. Use other data or another target.")
        notes += dict.fromkeys([*old.device_notes(), *new.device_notes()])
        rows = rows_in(old.data)
        data = (
            f"{rows} {'row' if rows == 1 else 'rows'} {old.data_origin}"
            if self._shares_data
            else "the data of each side's function"
        )
        return dataclasses.replace(
            report,
            old=_on_device(report.old, old.outline),
            new=_on_device(report.new, outline),
            notes=(
                *notes,
                *scope.backend_notes(),
                *scope.lambda_notes(before, after),
                *report.notes,
                *optimizer_notes(before, after),
            ),
            _scope=scope.of_comparison(self._models, data, whose, before, after),
        )

    def _with_operations(self, report: Report) -> Report:
        first = report.first_difference
        assert first is not None
        try:
            old = self._old.operations()
            new = self._new.operations() if old else ()
        except Error as error:
            note = f"The operations could not be compared one by one. {error}"
            return dataclasses.replace(report, notes=(*report.notes, note))
        rtol = self._options.rtol or tolerance.RTOL["float32"]
        parting = operations.first_to_differ(old, new, first.direction, rtol)
        if parting is None:
            return report
        note = f"The first operation that differs is {parting}."
        return dataclasses.replace(report, notes=(*report.notes, note), _located=first.at(parting))

    def _share_data(self) -> list[str]:
        if self._old.data is not None and self._new.take_data(self._old.data):
            return []
        self._shares_data = False
        notes = self._new.choose_own_data()
        return [*notes, "A raw graph or function brings its own data, so each side ran on that of its spec."]

    def _verdict(self, old: Observation, new: Observation, matching: Matching) -> Report:
        options = self._options
        partners = matching.partners(list(old.gradients), list(new.gradients))
        found = matching.in_old_shapes(new.gradients)
        first = compare_paired(old.gradients, found, partners, options.rtol, options.atol)

        def with_diagnosis(report: Report) -> Report:
            return diagnosed(report, old, new, matching, options, self._old.data)

        if options.atol is not None or not any(row.status == "differs" for row in first._all_rows):
            return with_diagnosis(first)
        rounding = InFloat64((self._old, self._new), (old.gradients, found), matching, first.target, options)
        report = with_diagnosis(dataclasses.replace(first, rows=rounding.without_measuring(first.rows)))
        if report.causes and report.target is not None and not report.target.ok:
            return report  # a known change is measured behaviour, so it needs no second look
        rows = settled(first._all_rows, rounding, options)
        target = None if first.target is None else rows.pop(0)
        report = dataclasses.replace(first, rows=tuple(rows), target=target)
        if report.verdict == "unresolved":
            report = dataclasses.replace(report, _advice=rounding.advice(report._all_rows))
        return with_diagnosis(report)


def _on_device(label: str, outline: Outline) -> str:
    """Early snapshots name no device."""
    return f"{label}, on the {outline.device}" if outline.device else label


def _for_new(arguments: Mapping[str, Any], matching: Matching) -> dict[str, Any]:
    return {
        key: matching.in_new_names(value) if key in ("of", "wrt") else value
        for key, value in arguments.items()
        if key not in (*DATA_ARGUMENTS, "backend") and not (isinstance(value, str) and value == IN_CODE)
    }


def _obstructed(old: Outline, new: Outline, matching: Matching) -> Report:
    layers = list(dict.fromkeys(layer for layer, _ in matching.obstacles))
    note = (
        f"The weights of {listed(layers)} cannot be carried over, so no gradient was taken. Build the same layers on "
        "both sides. Layers that were paired wrongly can be paired by hand: names={old: new}, or --map OLD=NEW."
    )
    rows = tuple(row for _, row in matching.obstacles)
    labels = _on_device(old.runtime, old), _on_device(new.runtime, new)
    return Report(*labels, rows, notes=(note,), _located=Difference(layers[0], "forward"))
