"""The old side of a comparison, which is either running or in a snapshot."""

from __future__ import annotations

import os
from typing import Any, Callable, Mapping, Sequence

from numpy import ndarray

from .._engine import saturation
from .._engine.results import SOFTMAX_NOTE
from .._values import nest
from .._values.files import Path
from .._values.gradients import Gradients
from .._values.names import listed
from .._values.selectors import Output
from .._worker.peer import Peer
from .._worker.subjects import MADE_UP_NOTE
from .observation import batches_in
from .probes.service import ParityService
from .probes.subjects import ComparedSubject
from .records import Outline, SecondLook, SharedData, Trace


class OldSide:
    """What the new side is given, and compared with. A `start_` method returns a function that waits for the result."""

    data: SharedData | None
    data_origin: str  # as in "8 rows of made-up data"
    outline: Outline
    weights: dict[str, ndarray]
    given: dict[str, Any]  # the arguments that the caller chose, and not the spec
    entries_per_row: int
    notes: list[str]

    @property
    def rows(self) -> int:
        """A graph's data may hold single numbers too."""
        return sum(
            next((each.shape[0] for each in nest.leaves(x) if each.ndim), 1) for x, _, _ in batches_in(self.data)
        )

    def device_notes(self) -> list[str]:
        return []

    def start_pass(self) -> Callable[[], tuple[Gradients, Trace]]:
        raise NotImplementedError

    def start_second_look(self, keys: Sequence[str]) -> Callable[[], SecondLook]:
        raise NotImplementedError

    def reach_of_kinks(self, keys: Sequence[str]) -> Mapping[str, ndarray]:
        return {}


class LiveSide(OldSide):
    def __init__(
        self,
        peer: Peer,
        given: Mapping[str, Any],
        file: Path | None,
        named: Mapping[str, ndarray] | None,
        entries_per_tensor: int,
    ) -> None:
        """`named` has the arrays of the data's `file`."""
        self._peer = peer
        self.given = dict(given)
        self.notes = peer.ask(ComparedSubject.choose_data, named)
        self.data = peer.ask(ComparedSubject.data)
        self.data_origin = "of the given data" if "x" in given else "from the model's function"
        if file is not None or MADE_UP_NOTE in self.notes:
            self.data_origin = "of made-up data" if file is None else f"from {os.fspath(file)}"
        self.entries_per_row = max(entries_per_tensor // max(self.rows, 1), 1)
        self.outline, self.weights = peer.ask(ParityService.outline), peer.ask(ComparedSubject.weights)

    def device_notes(self) -> list[str]:
        return self._peer.ask(ParityService.device_notes)

    def start_pass(self) -> Callable[[], tuple[Gradients, Trace]]:
        wait = self._peer.start(ComparedSubject.take_pass, self.entries_per_row)
        return lambda: self._settled(*wait())

    def _settled(self, gradients: Gradients, trace: Trace) -> tuple[Gradients, Trace]:
        if SOFTMAX_NOTE in gradients.notes and not isinstance(self.given.get("of"), Output):
            what = "which sums to a constant, so the score"
            gradients, trace = self._pass_of(Output(0))
            if any(note.startswith(saturation.NOTE_START) for note in gradients.notes):  # zeros would always agree
                what = "which is saturated on this data, so the logit"
                gradients, trace = self._pass_of(Output(0, logits=True))
            self.notes.append(f"The output is a softmax, {what} of class 0 was compared.")
        turned_off = self._peer.ask(ParityService.turned_off)
        if turned_off:
            self.notes.append(f"Random layers were turned off for the comparison: {listed(turned_off)}.")
        return gradients, trace

    def _pass_of(self, target: Output) -> tuple[Gradients, Trace]:
        self.given["of"] = target
        self._peer.ask(ComparedSubject.set_arguments, {"of": target}, defaults={})
        return self._peer.ask(ComparedSubject.take_pass, self.entries_per_row)

    def start_second_look(self, keys: Sequence[str]) -> Callable[[], SecondLook]:
        return self._peer.start(ComparedSubject.second_look, keys)

    def reach_of_kinks(self, keys: Sequence[str]) -> Mapping[str, ndarray]:
        return self._peer.ask(ComparedSubject.reach_of_kinks, keys)
