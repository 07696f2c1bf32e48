"""The two sides of one gradient, where each is a model in a worker or in this process."""

from __future__ import annotations

import os
from typing import Any, Callable, Mapping, Sequence

from numpy import ndarray

from .._compare.records.models import Outline, SecondLook, SharedData, Trace
from .._compare.records.observation import rows_in
from .._compare.records.operations import OperationTrace
from .._compare.report.scope import Models
from .._compare.sides import ENTRIES_PER_TENSOR
from .._engine import saturation
from .._engine.results import SOFTMAX_NOTE
from .._values.files import Path
from .._values.framework_types import Model
from .._values.gradients import Gradients
from .._values.names import listed
from .._values.selectors import Output, Selector
from .._watch.tensorflow.probes.service import ParityService
from .._watch.tensorflow.probes.subjects import ComparedSubject
from .._worker import specs
from .._worker.peer import Peer
from .._worker.subjects import MADE_UP_NOTE


class RunningOldModel:
    has_weights = True

    def __init__(
        self,
        peer: Peer,
        given: Mapping[str, Any],
        file: Path | None,
        named: Mapping[str, ndarray] | None,
        entries_per_tensor: int = ENTRIES_PER_TENSOR,
    ) -> None:
        """`named` has the arrays of the data's `file`."""
        self._peer = peer
        self.given = dict(given)
        self.notes = peer.ask(ComparedSubject.choose_data, named)
        self.data = peer.ask(ComparedSubject.data)
        self.data_origin = "of the given data" if "x" in given else "from the model's function"
        self.is_made_up = MADE_UP_NOTE in self.notes
        if file is not None or self.is_made_up:
            self.data_origin = "of made-up data" if file is None else f"from {os.fspath(file)}"
        self.entries_per_row = max(entries_per_tensor // max(rows_in(self.data), 1), 1)
        self.outline, self.weights = peer.ask(ParityService.outline), peer.ask(ComparedSubject.weights)
        self._is_softmax = peer.ask(ComparedSubject.target_is_a_softmax)
        if self._is_softmax:  # else the first pass shows it, and is taken again
            self._aim_at(Output(0))

    def device_notes(self) -> list[str]:
        return self._peer.ask(ParityService.device_notes)

    def ask_for(self, wrt: Selector) -> None:
        self.given["wrt"] = wrt
        self._peer.ask(ComparedSubject.set_arguments, {"wrt": wrt}, defaults={})
        self.outline = self._peer.ask(ParityService.outline)

    def start_pass(self) -> Callable[[], tuple[Gradients, Trace]]:
        wait = self._peer.start(ComparedSubject.take_pass, self.entries_per_row)
        return lambda: self._settled(*wait())

    def _settled(self, gradients: Gradients, trace: Trace) -> tuple[Gradients, Trace]:
        if SOFTMAX_NOTE in gradients.notes and not isinstance(self.given.get("of"), Output):
            self._is_softmax = True
            gradients, trace = self._pass_of(Output(0))
        if self._is_softmax:
            what = "which sums to a constant, so the score"
            if any(note.startswith(saturation.NOTE_START) for note in gradients.notes):  # zeros would always agree
                what = "which is saturated on this data, so the logit"
                gradients, trace = self._pass_of(Output(0, logits=True))
            self.notes.append(f"The output is a softmax, {what} of class 0 was compared.")
        turned_off = self._peer.ask(ParityService.turned_off)
        if turned_off:
            self.notes.append(f"Random layers were turned off for the comparison: {listed(turned_off)}.")
        return gradients, trace

    def _aim_at(self, target: Output) -> None:
        self.given["of"] = target
        self._peer.ask(ComparedSubject.set_arguments, {"of": target}, defaults={})

    def _pass_of(self, target: Output) -> tuple[Gradients, Trace]:
        self._aim_at(target)
        return self._peer.ask(ComparedSubject.take_pass, self.entries_per_row)

    def start_second_look(self, keys: Sequence[str]) -> Callable[[], SecondLook]:
        return self._peer.start(ComparedSubject.second_look, keys)

    def reach_of_kinks(self, keys: Sequence[str]) -> Mapping[str, ndarray]:
        return self._peer.ask(ComparedSubject.reach_of_kinks, keys)

    def operations(self) -> Sequence[OperationTrace]:
        return self._peer.ask(ComparedSubject.operations)


class RunningNewModel:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer

    def outline(self) -> Outline:
        return self._peer.ask(ParityService.outline)

    def weights(self) -> dict[str, ndarray]:
        return self._peer.ask(ComparedSubject.weights)

    def take_data(self, data: SharedData) -> bool:
        return self._peer.ask(ComparedSubject.set_data, data)

    def choose_own_data(self) -> list[str]:
        notes = self._peer.ask(ComparedSubject.choose_data, None)
        self._peer.ask(ComparedSubject.data)
        return notes

    def set_arguments(self, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        self._peer.ask(ComparedSubject.set_arguments, arguments, defaults)

    def set_weights(self, values: Mapping[str, ndarray]) -> None:
        self._peer.ask(ComparedSubject.set_weights, values)

    def start_pass(self, entries_per_row: int) -> Callable[[], tuple[Gradients, Trace]]:
        return self._peer.start(ComparedSubject.take_pass, entries_per_row)

    def gradients(self) -> Gradients:
        return self._peer.ask(ComparedSubject.gradients)

    def second_look(self, keys: Sequence[str]) -> SecondLook:
        return self._peer.ask(ComparedSubject.second_look, keys)

    def reach_of_kinks(self, keys: Sequence[str]) -> Gradients:
        return self._peer.ask(ComparedSubject.reach_of_kinks, keys)

    def operations(self) -> Sequence[OperationTrace]:
        return self._peer.ask(ComparedSubject.operations)

    def device_notes(self) -> list[str]:
        return self._peer.ask(ParityService.device_notes)


def models_named(old: Path, new: Model | Path) -> Models:
    """Each is a spec or a file. The new one may also be the caller's own model."""
    if not isinstance(new, (str, os.PathLike)):
        return Models(os.fspath(old), f"the model {new.name!r}" if hasattr(new, "name") else "the given model")
    names = os.fspath(old), os.fspath(new)
    return Models(*names, are_saved=not any(map(specs.is_function, names)))
