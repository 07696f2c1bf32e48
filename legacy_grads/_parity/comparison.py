"""Holds a new side against an old one, which is either a worker or a snapshot."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, Callable, Iterator, Mapping, NamedTuple

from numpy import ndarray

from .._engine.results import SOFTMAX_NOTE
from .._values import nest
from .._values.gradients import Gradients
from .._values.names import listed
from .._values.selectors import Output
from .._worker.peer import Peer
from ..errors import RequestError
from . import nearby, tolerance
from .causes import causes_in, is_in_gradient_of_loss
from .causes.rule import Evidence
from .layer_by_layer import LayerByLayer
from .matching import Matching, is_same
from .observation import Observation, batches_in
from .probes.service import ParityService
from .probes.subjects import ComparedSubject
from .records import IN_CODE, Outline, SharedData, Trace
from .report import Report
from .report_contents import Difference
from .tensor_by_tensor import compare_paired

Progress = Callable[[str], None]
_UPDATE_RULE = ("kind", "learning_rate", "momentum", "nesterov", "rho", "beta_1", "beta_2", "epsilon", "clipvalue")


class Options(NamedTuple):
    rtol: float | None = None
    atol: float | None = None
    names: Mapping[str, str] = {}
    progress: Progress = lambda step: None

    @classmethod
    def checked(cls, rtol: Any, atol: Any, names: Any, progress: Progress = lambda step: None) -> Options:
        tolerance.require_tolerance("rtol", rtol)
        tolerance.require_tolerance("atol", atol)
        names = {} if names is None else names
        if not isinstance(names, Mapping) or not all(isinstance(name, str) for pair in names.items() for name in pair):
            raise RequestError("`names` must be a dict from the old side's names to the new side's.")
        return cls(rtol, atol, {old.partition(":")[0]: new.partition(":")[0] for old, new in names.items()}, progress)


class OldSide:
    """What the new side is given, and held against."""

    label: str
    data: SharedData | None
    outline: Outline
    weights: dict[str, ndarray]
    given: dict[str, Any]  # the arguments that the caller chose, and not the spec
    entries_per_row: int
    notes: list[str]

    def start_gradients(self) -> None:
        """Lets a worker get on with them while the new side does the same."""

    def start_trace(self) -> None:
        """The same for the trace."""

    def device_notes(self) -> list[str]:
        return []

    def gradients(self) -> Gradients:
        raise NotImplementedError

    def trace(self) -> Trace:
        raise NotImplementedError

    def nearby_gaps(
        self, point: tuple[int, Any, Any], new: Callable[[], Mapping[str, ndarray]], at_start: Mapping[str, ndarray]
    ) -> dict[str, ndarray]:
        """The gaps at a numbered point. `new` waits for the new side's gradients there, under the old side's keys."""
        raise NotImplementedError


class LiveSide(OldSide):
    def __init__(
        self,
        peer: Peer,
        given: Mapping[str, Any],
        named: Mapping[str, ndarray] | None,
        entries_per_tensor: int,
    ) -> None:
        self.peer = peer
        self.given = dict(given)
        self.notes = peer.ask(ComparedSubject.choose_data, named=named)
        self.data = peer.ask(ComparedSubject.data)
        rows = sum(nest.leaves(x)[0].shape[0] for x, *_ in batches_in(self.data))
        self.entries_per_row = max(entries_per_tensor // max(rows, 1), 1)
        self.outline, self.weights = peer.ask(ComparedSubject.outline), peer.ask(ComparedSubject.weights)
        self.label = self.outline.runtime

    def start_gradients(self) -> None:
        self._wait_for_gradients = self.peer.start(ComparedSubject.gradients)

    def start_trace(self) -> None:
        self._wait_for_trace = self.peer.start(ComparedSubject.trace, self.entries_per_row)

    def device_notes(self) -> list[str]:
        return self.peer.ask(ParityService.device_notes)

    def gradients(self) -> Gradients:
        found = self._wait_for_gradients()
        if SOFTMAX_NOTE in found.notes and not isinstance(self.given.get("of"), Output):
            self.given["of"] = Output(0)
            self.peer.ask(ComparedSubject.set_arguments, arguments={"of": Output(0)}, defaults={})
            self.notes.append(
                "The output is a softmax, which sums to a constant, so the score of class 0 was compared."
            )
            found = self.peer.ask(ComparedSubject.gradients)
        turned_off = self.peer.ask(ParityService.turned_off)
        self.notes += [f"Random layers were turned off for the comparison: {listed(turned_off)}."] * bool(turned_off)
        return found

    def trace(self) -> Trace:
        return self._wait_for_trace()

    def nearby_gaps(
        self, point: tuple[int, Any, Any], new: Callable[[], Mapping[str, ndarray]], at_start: Mapping[str, ndarray]
    ) -> dict[str, ndarray]:
        found = start_at(self.peer, *point[1:])()
        return {key: nearby.gaps(found[key], array) for key, array in new().items()}


def start_at(peer: Peer, weights: Mapping[str, ndarray], data: SharedData | None) -> Callable[[], Gradients]:
    """Asks for the gradients at these weights, and on this data if there is any."""
    if data is not None:
        peer.ask(ComparedSubject.set_data, data)
    peer.ask(ComparedSubject.set_weights, values=weights)
    return peer.start(ComparedSubject.gradients)


class Comparison:
    def __init__(self, old: OldSide, new: Peer, options: Options) -> None:
        self._old = old
        self._new = new
        self._options = options
        self.observed: Observation | None = None  # the new side, once it has run

    def report(self, *, inherits: bool, own_arguments: Mapping[str, Any] = {}) -> Report:
        """With `inherits`, the new side takes the old side's arguments where it has none.

        `own_arguments` are those that it was given in place of the old side's.
        """
        old, new = self._old, self._new
        notes = self._share_data()
        outline, weights = new.ask(ComparedSubject.outline), new.ask(ComparedSubject.weights)
        matching = Matching((old.outline, outline), (old.weights, weights), self._options.names)
        if matching.obstacles:
            return _obstructed(_on_device(old.label, old.outline), _on_device(outline.runtime, outline), matching)

        def start_new() -> Callable[[], Gradients]:
            given = {key: value for key, value in old.given.items() if key not in own_arguments}
            defaults = old.outline.arguments if inherits else {}
            new.ask(
                ComparedSubject.set_arguments,
                arguments=_for_new(given, matching),
                defaults=_for_new(defaults, matching),
            )
            return start_at(new, matching.weights_for_new(old.weights), None)

        self._options.progress("Taking the gradients")
        asked = dict(old.given)
        old.start_gradients()
        wait_for_gradients = start_new()
        results = [old.gradients(), wait_for_gradients()]
        if old.given.get("of") is not asked.get("of"):
            results[1] = start_new()()
        self._options.progress("Comparing layer by layer")
        old.start_trace()
        wait_for_trace = new.start(ComparedSubject.trace, entries_per_row=old.entries_per_row)
        before = Observation(old.outline, old.weights, results[0], old.trace())
        trace = wait_for_trace()
        self.observed = after = Observation(new.ask(ComparedSubject.outline), weights, results[1], trace)
        report = self._gradients_compared(before, after, matching)
        report = _diagnosed(report, before, after, matching, self._options, old.data)
        notes = [*old.notes, *notes, *matching.notes, *results[0].notes]
        notes += [f"{key} is disconnected: {reason}." for key, reason in results[0].disconnected.items()]
        notes += dict.fromkeys([*old.device_notes(), *new.ask(ParityService.device_notes)])
        return dataclasses.replace(
            report,
            old=_on_device(report.old, old.outline),
            new=_on_device(report.new, outline),
            notes=(*notes, *report.notes, *_optimizer_notes(before, after)),
        )

    def _share_data(self) -> list[str]:
        if self._old.data is not None and self._new.ask(ComparedSubject.set_data, self._old.data):
            return []
        notes = self._new.ask(ComparedSubject.choose_data, named=None)
        self._new.ask(ComparedSubject.data)
        return [*notes, "A raw graph or function brings its own data, so each side ran on that of its spec."]

    def _gradients_compared(self, old: Observation, new: Observation, matching: Matching) -> Report:
        partners = matching.partners(list(old.gradients), list(new.gradients))
        found = matching.in_old_shapes(new.gradients)
        report = compare_paired(old.gradients, found, partners, self._options.rtol, self._options.atol)
        if self._options.rtol is not None or self._options.atol is not None or not nearby.may_be_rounding(report):
            return report
        self._options.progress("Trying nearby weights, to tell rounding from a fault")
        at_start = {row.name: found[partners[row.name]] for row in report.rows if not row.ok}

        def waited(wait: Callable[[], Gradients]) -> dict[str, ndarray]:
            moved = matching.in_old_shapes(wait())
            return {key: moved[partners[key]] for key in at_start}

        def gaps_nearby() -> Iterator[dict[str, ndarray]]:
            data = self._old.data if new.outline.layers is not None else None
            for number, (weights, moved) in enumerate(nearby.points(old.weights, self._old.data)):
                if moved is not None and data is None:  # the old side's images would move, and the new side's not
                    return
                wait = start_at(self._new, matching.weights_for_new(weights), moved)
                yield self._old.nearby_gaps((number, weights, moved), functools.partial(waited, wait), at_start)

        given = {key: nearby.gaps(old.gradients[key], array) for key, array in at_start.items()}
        return nearby.without_rounding(report, given, gaps_nearby())


def _on_device(label: str, outline: Outline) -> str:
    """Early snapshots name no device."""
    return f"{label}, on the {outline.device}" if outline.device else label


def _for_new(arguments: Mapping[str, Any], matching: Matching) -> dict[str, Any]:
    return {
        key: matching.in_new_names(value) if key in ("of", "wrt") else value
        for key, value in arguments.items()
        if key not in ("x", "y", "sample_weight", "backend") and not (isinstance(value, str) and value == IN_CODE)
    }


def _obstructed(old: str, new: str, matching: Matching) -> Report:
    layers = list(dict.fromkeys(layer for layer, _ in matching.obstacles))
    note = (
        f"The weights of {listed(layers)} cannot be carried over, so no gradient was taken. Build the same layers on "
        "both sides. Layers that were paired wrongly can be paired by hand: names={old: new}, or --map OLD=NEW."
    )
    rows = tuple(row for _, row in matching.obstacles)
    return Report(old, new, rows, notes=(note,), _located=Difference(layers[0], "forward"))


def _diagnosed(
    report: Report, old: Observation, new: Observation, matching: Matching, options: Options, data: SharedData | None
) -> Report:
    failures = [side.trace.failure for side in (old, new) if side.trace.failure]
    notes = [f"The layers could not be compared one by one: {failure}" for failure in failures[:1]]
    by_layer = LayerByLayer(old, new, matching, report, options.rtol, options.atol)
    located, causes = None, []
    if not report.ok:
        located = by_layer.first_difference()
        has_sample_weights = any(batch[2] is not None for batch in batches_in(data))
        causes = causes_in(Evidence(old, new, matching, by_layer, report, has_sample_weights))
        if located is not None and located.direction == "backward" and any(map(is_in_gradient_of_loss, causes)):
            located = Difference("loss", "backward")
        notes += [f"Only the {side} side has the layers {listed(paths)}." for side, paths in matching.lone_layers()]
        settings = "" if located is None else matching.differing_settings(located.layer)
        if located is not None and settings and not any(located.layer in cause.layers for cause in causes):
            notes.append(f"The settings of {located.layer!r} differ: {settings}.")
        if located is not None and by_layer.draws_random_numbers(located.layer):
            notes.append(
                f"{located.layer!r} draws random numbers, which two sides never share. "
                "For the comparison, give it its noise as an input."
            )
    return dataclasses.replace(
        report,
        forward=tuple(by_layer.forward.values()),
        backward=tuple(by_layer.backward.values()),
        causes=tuple(causes),
        notes=(*report.notes, *notes),
        _located=located,
    )


def _optimizer_notes(old: Observation, new: Observation) -> list[str]:
    """Equal gradients can still train differently."""
    one, other = old.outline.optimizer, new.outline.optimizer
    found = [
        f"{name} {_brief(one[name])} against {_brief(other[name])}"
        for name in _UPDATE_RULE
        if name in one and name in other and not is_same(one[name], other[name])
    ]
    clipping = [next((name for name in ("global_clipnorm", "clipnorm") if name in each), None) for each in (one, other)]
    if None not in clipping and clipping[0] != clipping[1]:
        found.append("clipnorm is by the global norm in standalone Keras, which later versions call global_clipnorm")
    return [f"The optimizers differ, which changes training but not the gradients: {'; '.join(found)}."] * bool(found)


def _brief(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
