"""What the new side does between two steps: it evaluates, and it leaves out the calls that the old side left out."""

from __future__ import annotations

import math
from typing import Iterator, Mapping, Sequence

from numpy import ndarray

from .._compare.checks.evaluations import Evaluations
from .._compare.checks.steps import Checks
from .._compare.records.evaluations import CALLBACKS, LAYER, MEANS, METRICS, Evaluation
from .._compare.records.row import Row
from .._compare.records.steps import CALLBACK_SETTINGS, DATA, EVALUATION, OF_SKIPPED_STEPS, RATE, UPDATE, Mismatch, Step
from .._compare.rounding.by_nudges import NUDGES
from .._values.names import listed
from . import nudging
from .role import Again
from .watcher import Watcher

_RECENT_STEPS = 4


class Interludes:
    def __init__(self, watcher: Watcher, checks: Checks) -> None:
        self.to_skip = 0
        self.evaluations: Evaluations = Evaluations(checks)
        self._watcher = watcher
        self._checks = checks
        self._step = Step(0)
        self._could_skip_at = -_RECENT_STEPS
        self._callbacks: list[Evaluation] = []
        self._of_callbacks: dict[str, Mismatch] = {}

    @property
    def can_skip(self) -> bool:
        return self._step.number - self._could_skip_at < _RECENT_STEPS

    def begin(self, step: Step) -> None:
        """`step` is the old side's next."""
        self._step, self.to_skip = step, step.skipped
        self._callbacks = [each for each in step.evaluations or () if each.kind == CALLBACKS]
        self.evaluations.offer([each for each in step.evaluations or () if each.kind != CALLBACKS])

    def skips(self, is_possible: bool) -> bool:
        if is_possible:
            self._could_skip_at = self._step.number
        return is_possible and self.to_skip > 0

    def evaluated(self, evaluation: Evaluation, again: Again | None, has_other_data: bool) -> dict[str, ndarray]:
        if self._step.evaluations is None:
            return {}
        if evaluation.kind == CALLBACKS:
            self._compare_callbacks(evaluation)
            return {}
        return self.evaluations.follow(evaluation, again and (lambda: self._takes(again)), has_other_data)

    def rows(self, has_other_data: bool) -> list[Row]:
        """Of all that came before the step that has just ended."""
        rows, own = self.evaluations.taken(), self._watcher.steps.skipped_data()
        for name, old in () if has_other_data else self._step.skipped_data.items():
            if name in own and own[name][0] == old[0]:
                phase = UPDATE if name == RATE else DATA
                row = self._checks.values(phase, name + OF_SKIPPED_STEPS, old[1:], own[name][1:])
                detail = f"the squares add up to {row.detail}" if row.detail else ""
                slope = math.sqrt(own[name][1] / old[1]) if old[1] else math.inf
                rows.append(Row(row.key, row.status, row.error, row.allowed, detail, phase, slope=slope))
        return rows

    def _takes(self, again: Again) -> Iterator[Sequence[Mapping[str, ndarray]]]:
        weights, draws = self._watcher.weights, self._watcher.draws
        kept = weights.read()

        def take(size: float) -> Mapping[str, ndarray]:
            weights.write({key: nudging.nudged(value, size) for key, value in kept.items()})
            draws.is_fixed = True
            try:
                with self._watcher.steps.paused.entered():
                    return again()
            finally:
                draws.is_fixed = False
                weights.write(kept)

        return ((take(size), take(-size)) for size in NUDGES[:2])

    def _compare_callbacks(self, new: Evaluation) -> None:
        old = self._callbacks.pop(0).values if self._callbacks else {}
        for name in (each for each in old if each in new.values):
            row = self._checks.values(EVALUATION, name, old[name], new.values[name])
            if not row.ok:
                callback, _, setting = name.partition("/")
                detail = f"{setting.replace('_', ' ')}: {row.detail}"
                mismatch = Mismatch(EVALUATION, CALLBACK_SETTINGS, callback, detail, self._step.number)
                self._of_callbacks.setdefault(callback, mismatch)

    def mismatches(self, has_seen_all: bool) -> list[Mismatch]:
        """If every step was compared, so was all that the callbacks did."""
        return [] if has_seen_all or not self._watcher.steps.shortens else list(self._of_callbacks.values())

    def unreached(self) -> list[str]:
        is_lone = any(side == "old" and kind not in (MEANS, METRICS) for side, kind, _ in self.evaluations.lone)
        return ["evaluations that the new side does not make"] if is_lone else []

    def notes(self) -> list[str]:
        notes = []
        for side in ("old", "new"):
            unimportant = (MEANS, METRICS) if side == "old" else (MEANS, METRICS, LAYER)
            lone = [key[1:] for key in self.evaluations.lone if key[0] == side and key[1] not in unimportant]
            places = list(dict.fromkeys(line or kind for kind, line in lone))
            if places:
                notes.append(
                    f"What the {side} side evaluates at {listed(places, 4)} has no partner, and was not compared."
                )
        return notes
