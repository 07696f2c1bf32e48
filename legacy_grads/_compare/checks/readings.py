"""Compares the old side's evaluations with what a port has computed between the same two steps.

A port has no `evaluate`: it loops over batches, and works its figures out as it likes. So each old value is looked for
among its readings, alone or put together. One that is not found differs only if a reading must have been meant for it.
"""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections import defaultdict
from typing import Callable, Hashable, Iterator, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ..._changes import ports
from ..records.evaluations import LAYER, LOSS_VALUE, MEANS, METRICS, OUTPUT, PREDICT, Evaluation, Reading
from ..records.row import Row
from ..records.steps import EVALUATION, Mismatch
from .evaluations import Evaluations, like, rise_together
from .steps import Checks

_MOST_ENTRIES = 2**26
_FEW = 32  # readings, which are all tried whatever their data
_RELATED = 0.5  # a correlation


class _Candidate(NamedTuple):
    readings: Sequence[Reading]
    value: ndarray

    @property
    def first(self) -> Reading:
        return self.readings[0]

    def has_data_of(self, old: Evaluation) -> bool:
        totals = [sum(each) for each in zip(*(reading.inputs[::-1] for reading in self.readings))]
        return not _keys(old.inputs).isdisjoint(_keys(totals))


class Readings(Evaluations):
    def __init__(self, checks: Checks, penalty: Callable[[], float]) -> None:
        """`penalty` gives what the port's training adds to its loss for the weights, as Keras's evaluations do too."""
        super().__init__(checks)
        self.mismatches: dict[str, Mismatch] = {}
        self._penalty = penalty
        self._olds: list[Evaluation] = []
        self._readings: list[Reading] = []
        self._entries = 0

    @property
    def are_wanted(self) -> bool:
        return bool(self._olds) and self._entries < _MOST_ENTRIES

    def offer(self, olds: Sequence[Evaluation]) -> None:
        self._olds = [each for each in olds if each.kind not in (MEANS, METRICS)]

    def add(self, reading: Reading) -> None:
        self._readings.append(reading)
        self._entries += reading.value.size

    def taken(self) -> list[Row]:
        found = [(old, candidates, self._partners(old, candidates)) for old, candidates in self._candidates_for_each()]
        used = {id(each) for _, _, partners in found for partner in partners.values() for each in partner.readings}
        rows: list[Row] = []
        for old, candidates, partners in found:
            left = [each for each in candidates if not each.first.is_of_step and id(each.first) not in used]
            rows += self._judged(old, partners, left)
        self._olds, self._readings, self._entries = [], [], 0
        return rows

    def _candidates_for_each(self) -> Iterator[tuple[Evaluation, list[_Candidate]]]:
        series: dict[Hashable, list[Reading]] = defaultdict(list)
        by_input: dict[str, list[Reading]] = defaultdict(list)
        for reading in self._readings:
            series[reading.series, reading.is_of_step].append(reading)
            for key in _keys(reading.inputs):
                by_input[key].append(reading)
        penalty = self._penalty() if any(each.kind == LOSS_VALUE for each in self._readings) else 0.0
        for old in self._olds:
            near = min((by_input[key] for key in _keys(old.inputs) if key in by_input), key=len, default=[])
            singles = [[each] for each in (self._readings if len(self._readings) <= _FEW else near[:_FEW])]
            wholes = [_first_rows(each, old.cut) for each in series.values() if len(each) > 1 or old.cut]
            yield old, [each for readings in (*wholes, *singles) for each in _put_together(readings, penalty)]

    def _partners(self, old: Evaluation, candidates: Sequence[_Candidate]) -> dict[str, _Candidate]:
        """For those of its values with which one agrees."""
        partners: dict[str, _Candidate] = {}
        for name in old.values:
            agreeing = (each for each in candidates if any(row.ok for row in self._rows_of(old, name, each)))
            partners.update((name, each) for each in itertools.islice(agreeing, 1))
        return partners

    def _rows_of(self, old: Evaluation, name: str, candidate: _Candidate) -> Iterator[Row]:
        return (self._row(old.key_of(name), old.values[name], each) for each in _views_for(old, name, candidate))

    def _judged(self, old: Evaluation, partners: dict[str, _Candidate], left: Sequence[_Candidate]) -> Iterator[Row]:
        is_compared = False
        for name in old.values:
            meant = [partners[name]] if name in partners else _meant_for(old, name, left)
            rows = [(row, each.first) for each in meant for row in self._rows_of(old, name, each)]
            if not rows:
                self.lone["old", old.kind, old.line] += 1
                continue
            is_compared = True
            row, reading = min(rows, key=lambda each: (not each[0].ok, each[0].error))
            if row.ok or not reading.in_training_mode:
                yield dataclasses.replace(row, line=reading.line, step=reading.step)
            else:
                self.mismatches.setdefault(reading.line, _in_training_mode(row, reading))
        self.compared += is_compared


def _in_training_mode(row: Row, reading: Reading) -> Mismatch:
    detail = f"it is evaluated in training mode at {reading.in_training_mode}: {row.detail}"
    step = max(reading.step, 1)
    return Mismatch(EVALUATION, ports.MISSING_EVAL.id, row.key, detail, step, "model.eval()", reading.line)


def _meant_for(old: Evaluation, name: str, left: Sequence[_Candidate]) -> list[_Candidate]:
    """Those that differ if they do not give this value."""
    if old.kind == LAYER:
        return []
    fitting = [each for each in left if not old.cut or len(each.readings) * each.first.rows == _rows_in(old.cut)]
    if old.size_of(name) > 1:
        return [each for each in fitting if each.first.kind == OUTPUT and _is_its_output(old, name, each)]
    losses = [each for each in fitting if each.first.kind == LOSS_VALUE]
    lengths = {each.first.series: len(each.readings) for each in sorted(losses, key=lambda each: len(each.readings))}
    if name in ("loss", "val_loss"):
        wholes = (each for each in losses if len(each.readings) == lengths[each.first.series])
        return [each for each in wholes if len(lengths) == 1 or each.has_data_of(old)]
    # A session's fetch may be any number. But none is worked out with dropout on.
    may_be_a_loss = len(lengths) == 1 and old.values[name].dtype.kind == "f" and "acc" not in name
    return [each for each in losses if may_be_a_loss and each.first.in_training_mode and each.has_data_of(old)]


def _is_its_output(old: Evaluation, name: str, candidate: _Candidate) -> bool:
    if old.kind == PREDICT or not candidate.has_data_of(old):
        return old.kind == PREDICT
    value, views = old.values[name], list(_views_for(old, name, candidate))
    if candidate.first.in_training_mode or value.dtype.kind != "f":
        return bool(candidate.first.in_training_mode)
    # Another of the model's tensors has other values, and a later activation keeps their order.
    is_related = any(_correlation(value.ravel(), each.ravel()) > _RELATED for each in views)
    return is_related and not any(rise_together(value, each) for each in views)


def _views_for(old: Evaluation, name: str, candidate: _Candidate) -> Iterator[ndarray]:
    return (like(old, name, each) for each in _views(candidate.value, old.values[name], old.size_of(name)))


def _keys(inputs: Sequence[float]) -> set[str]:
    return {f"{each:.5g}" for each in inputs if each}


def _rows_in(cut: str) -> int:
    batches, *_, size = map(int, re.findall(r"\d+", cut))
    return batches * size


def _first_rows(readings: list[Reading], cut: str) -> list[Reading]:
    """Those of the batches that the old side has evaluated."""
    return readings[: max(_rows_in(cut) // readings[0].rows, 1)] if cut else readings


def _put_together(readings: Sequence[Reading], penalty: float) -> Iterator[_Candidate]:
    values, rows = [each.value for each in readings], np.array([each.rows for each in readings])
    if any(each.ndim for each in values):
        if len({each.shape[1:] for each in values}) == 1 and all(each.ndim for each in values):
            yield _Candidate(readings, np.concatenate(values))
        return
    numbers = np.array(values, np.float64)
    # Each is a mean or a sum over its batch.
    for mean in dict.fromkeys([numbers @ rows / rows.sum(), numbers.mean(), numbers.sum() / rows.sum()]):
        for added in dict.fromkeys([0.0, penalty]):
            yield _Candidate(readings, np.array(mean + added, np.float32))


def _views(value: ndarray, old: ndarray, size: int) -> Iterator[ndarray]:
    """What the old side may have made of this tensor: it ends in an activation, and has its channels last."""
    for each in [value, np.moveaxis(value, 1, -1), value.swapaxes(0, 1)] if value.ndim > 2 else [value]:
        if each.size == size:
            yield each
            if each.dtype.kind == old.dtype.kind == "f" and each.size > 1:
                raised = np.exp(each - each.max(-1, keepdims=True))
                yield from (raised / raised.sum(-1, keepdims=True), (1 + np.tanh(each / 2)) / 2)
        elif each.ndim and each.size == size * each.shape[-1] and old.dtype.kind in "iu":
            yield _classes(each, old)


def _classes(scores: ndarray, old: ndarray) -> ndarray:
    """Where rounding could break a tie, the old side's."""
    scores = scores.reshape(-1, scores.shape[-1])
    if old.size != len(scores):
        return scores.argmax(1)
    chosen = scores[np.arange(len(scores)), old.ravel().clip(0, scores.shape[1] - 1)]
    return np.where(scores.max(1) - chosen <= 1e-5 * np.abs(scores).max(), old.ravel(), scores.argmax(1))


def _correlation(one: ndarray, other: ndarray) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if one.std() and other.std() else 0.0
