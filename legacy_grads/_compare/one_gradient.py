"""Compares a new side with an old one, from sharing the data to the finished report."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Mapping

from .._values.gradients import Gradients
from .._values.names import listed
from ..errors import Error
from .causes import causes_of_other_shapes
from .causes.rule import paired_layers
from .checks import operations, tolerance
from .checks.tensors import compare_paired
from .diagnosis import diagnosed, optimizer_notes
from .options import Options
from .pairing.models import Matching
from .pairing.proposals import Proposals, confirms
from .records.models import DATA_ARGUMENTS, IN_CODE, Outline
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
        if matching.obstacles and not matching.may_be_rearranged():
            return self._obstructed(outline, matching)

        def prepare_new(matching: Matching) -> None:
            given = {key: value for key, value in old.given.items() if key not in own_arguments}
            defaults = old.outline.arguments if inherits else {}
            new.set_arguments(_for_new(given, matching), _for_new(defaults, matching))
            if not self._options.own_weights:
                new.set_weights(matching.weights_for_new(old.weights))

        def start_new(matching: Matching) -> Callable[[], Observation]:
            prepare_new(matching)
            wait = new.start_pass(old.entries_per_row)

            def observed() -> Observation:
                found = wait()
                return Observation(new.outline(), weights, *found)

            return observed

        self._options.progress("Taking the gradients")
        asked = old.given.get("of")
        wait_for_old, wait_for_new = old.start_pass(), start_new(matching)
        before, after = Observation(old.outline, old.weights, *wait_for_old()), wait_for_new()
        if old.given.get("of") is not asked:
            after = start_new(matching)()
        report = self._obstructed(outline, matching) if matching.obstacles else self._verdict(before, after, matching)
        if not report.ok and not self._is_confirmed(before.gradients, after.gradients, matching):
            proposals = matching.proposals((before.trace, after.trace))
            confirmed = self._search(before.gradients, matching, proposals, prepare_new)
            best = confirmed or matching.with_pairs(proposals.pairings[0])
            if proposals.revised(best.pairs) and not best.obstacles:
                matching, after = best, start_new(best)()
                report = self._verdict(before, after, matching)
                notes += proposals.notes(best.pairs)
            if not (confirmed or report.ok or report.causes) and proposals.leave_doubt():
                report = report._with_unconfirmed_pairs(proposals.advice())
        if matching.obstacles:
            return report
        self.observed = after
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

    def _search(
        self, old: Gradients, guess: Matching, proposals: Proposals, prepare_new: Callable[[Matching], None]
    ) -> Matching | None:
        """The first of the other pairings that the values confirm."""
        for pairs in filter(proposals.revised, proposals.pairings):
            self._options.progress("Trying another pairing of the weights")
            matching = guess.with_pairs(pairs)
            if matching.obstacles or (self._options.own_weights and matching.unequal_weights()):
                continue
            prepare_new(matching)
            if self._is_confirmed(old, self._new.gradients(), matching):
                return matching
        return None

    def _is_confirmed(self, old: Gradients, new: Gradients, matching: Matching) -> bool:
        report = self._first_look(old, matching.in_old_shapes(new), matching)
        compared = [row for row in report.rows if row.status != "missing"]
        has_all = not matching.obstacles and not matching.may_be_rearranged()
        return has_all and confirms([] if report.target is None else [report.target], compared)

    def _first_look(self, old: Gradients, new: Gradients, matching: Matching) -> Report:
        return compare_paired(old, new, matching.partners(list(old), list(new)), self._options.rtol, self._options.atol)

    def _obstructed(self, new: Outline, matching: Matching) -> Report:
        layers = list(dict.fromkeys(layer for layer, _ in matching.obstacles))
        note = (
            f"The weights of {listed(layers)} cannot be carried over, so no gradient was taken. Build the same layers "
            "on both sides. Layers that were paired wrongly can be paired by hand: names={old: new}, or --map OLD=NEW."
        )
        old = self._old.outline
        return Report(
            _on_device(old.runtime, old),
            _on_device(new.runtime, new),
            tuple(row for _, row in matching.obstacles),
            notes=(note,),
            causes=tuple(causes_of_other_shapes(paired_layers(old, new, matching))),
            _located=Difference(layers[0], "forward"),
            _scope=Scope(str(self._models)),
        )

    def _verdict(self, old: Observation, new: Observation, matching: Matching) -> Report:
        options = self._options
        found = matching.in_old_shapes(new.gradients)
        first = self._first_look(old.gradients, found, matching)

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
