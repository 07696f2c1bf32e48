"""Compares each batch that the new side brings with the old side's, and chooses the one that it trains on."""

from __future__ import annotations

import dataclasses
from typing import Hashable, Mapping

import numpy as np
from numpy import ndarray

from .._compare.checks import batches
from .._compare.checks.orders import Stream, may_differ_by_chance
from .._compare.checks.steps import Checks
from .._compare.records.orders import Order
from .._compare.records.row import Row
from .._compare.records.steps import DATA, LOSS, RETURNED, Mismatch, Step


class Intake:
    def __init__(self, checks: Checks) -> None:
        self._given: set[str] = set()  # those of the old side's arrays that this step is taken on
        self._has_other_means = False
        self.old_rows: ndarray | None = None  # if this step keeps its own order of the same rows: their old places
        self._checks = checks
        self._rows: list[Row] = []
        self._unreached: dict[str, None] = {}
        self._streams: dict[Hashable, Stream] = {}

    @property
    def is_unordered(self) -> bool:
        return any(stream.unordered_at for stream in self._streams.values())

    def feed(self, step: Step, data: Mapping[str, ndarray], kind: str, order: Order | None) -> dict[str, ndarray]:
        partners = batches.partners_of(step, data, kind, self._checks)
        is_equal = bool(partners) and all(row.ok for row in partners.values())
        names = {name: row.key for name, row in partners.items()}
        if not is_equal and batches.are_same_rows(step.data, data, names) and not (order and order.is_racy):
            self._rows += [Row(name, "agrees", 0.0, detail=batches.REORDERED, phase=DATA) for name in names.values()]
            self._given.update(names.values())
            # On its own order the step shows whether that matters, if its noise can be put in that order too.
            count = len(data[next(iter(names))])
            if all(draw.shape[:1] in ((), (1,), (count,)) for draw in step.draws if draw.is_in_step):
                self.old_rows = batches.old_places(step.data, data, names)
                return dict(data)
            self._unreached["whether the order of a batch's rows matters"] = None
            return batches.replaced(step.data, data, names)
        by_shape = {} if is_equal or not may_differ_by_chance(step.facts.order, order) else batches.by_shape(step, data)
        names = by_shape or names
        if by_shape or (names and order != step.facts.order):
            self._add_to_stream(step, data, names, order).note_unordered(step.number if by_shape else 0)
        if not by_shape:
            self._rows += partners.values()
        self._given.update(names.values())
        return batches.replaced(step.data, data, names)

    def preview(self, step: Step, data: dict[str, ndarray], order: Order | None) -> dict[str, ndarray]:
        """A step may draw several batches."""
        left = dataclasses.replace(
            step, data={name: each for name, each in step.data.items() if name not in self._given}
        )
        is_equal = all(any(np.array_equal(own, old) for old in left.data.values()) for own in data.values())
        names = {} if is_equal or not may_differ_by_chance(step.facts.order, order) else batches.by_shape(left, data)
        if names:
            self._add_to_stream(step, data, names, order).note_unordered(step.number)
            self._given.update(names.values())
        return batches.replaced(step.data, data, names)

    def _add_to_stream(
        self, step: Step, data: Mapping[str, ndarray], names: Mapping[str, str], order: Order | None
    ) -> Stream:
        stream = self._streams.setdefault((*sorted(step.gradients), *names.values()), Stream(step.number))
        stream.orders = step.facts.order, order
        stream.add({old: (step.data[old], data[own]) for own, old in names.items()})
        return stream

    def rows(
        self, step: Step, data: Mapping[str, ndarray], results: list[Row], order: Order | None
    ) -> tuple[list[Row], bool]:
        """For the step that has ended, and whether it was taken on the old side's batch.

        `results` are the rows of its loss and gradients.
        """
        rows, given, is_reordered = self._rows, self._given, self.old_rows is not None
        self._rows, self._given, self.old_rows = [], set(), None
        if all(row.ok for row in results if row.phase in (LOSS, RETURNED)):
            return rows, bool(given)
        if is_reordered:
            detail = f"{batches.REORDERED}, and the loss differs"
            return [dataclasses.replace(row, status="differs", detail=detail) for row in rows], False
        suspects = [row for row in batches.suspects(step, data, self._checks) if row.key not in given]
        self._has_other_means |= bool(suspects) and not given and may_differ_by_chance(step.facts.order, order)
        return rows + suspects, bool(given) and not suspects

    def notes(self) -> list[str]:
        note = (
            "The sides order their rows by different means, and the new side could not be given the old side's "
            "batches. Let it train by `fit`, or on a shuffled `Dataset`; or turn shuffling off on both."
        )
        return [note] if self._has_other_means else []

    def mismatches(self, has_seen_all: bool) -> list[Mismatch]:
        return [mismatch for stream in self._streams.values() for mismatch in stream.mismatches(has_seen_all)]

    def unreached(self) -> list[str]:
        is_sampled = any(stream.unordered_at and not stream.is_covered for stream in self._streams.values())
        return [*self._unreached, *(["rows that only one side drew"] if is_sampled else ())]

    def limits(self) -> list[str]:
        if not self.is_unordered:
            return []
        return ["Both sides trained on the old side's batches; their rows were compared in any order."]
