"""Pairs the new side's evaluations with those that the old side made between the same two steps, and compares them.

A rewrite may name, order and leave out what it evaluates. So a pair is found by its data and its values, and one that
disagrees counts only if neither of the two has found a better partner by the next step.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
import re
from collections import Counter, defaultdict
from typing import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..records.evaluations import CALL, FUNCTION, LAYER, MEANS, PREDICT, RUN, VALIDATION, Evaluation, sample
from ..records.row import Row
from ..records.steps import EVALUATION
from .steps import Checks

Values = Mapping[str, ndarray]
Takes = Callable[[], Iterable[Sequence[Values]]]  # two more takes, from weights nudged either way, for each nudge

_OF_OUTPUTS = (PREDICT, CALL, RUN, FUNCTION)
_LOOKED_AHEAD = 4  # among those of one kind and line
_WITHIN_SAMPLES = 4
_MOST_SPREAD = 0.01
_NEAR = 10  # times the tolerance


class Evaluations:
    def __init__(self, checks: Checks) -> None:
        self.compared = 0
        self.lone: Counter[tuple[str, str, str]] = Counter()  # by side, kind and line
        self._checks = checks
        self._waiting: dict[tuple[str, str], dict[int, Evaluation]] = defaultdict(dict)
        self._suspects: dict[int, tuple[Evaluation, list[Row]]] = {}  # by the serial of the old side's
        self._rows: list[Row] = []
        self._failed: set[str] = set()

    def offer(self, olds: Sequence[Evaluation]) -> None:
        for serial, old in enumerate(olds):
            self._waiting[old.kind, old.line][serial] = old

    def follow(self, new: Evaluation, takes: Takes | None, has_other_data: bool) -> dict[str, ndarray]:
        """Returns the old side's values that the program is to go on with, under the new side's names.

        With `has_other_data`, the sides draw their batches in different orders.
        """
        candidates = [(serial, old) for serial, old in self._candidates() if _may_be_partners(old, new)]
        sure = [(serial, old) for serial, old in candidates if old.kind == new.kind and _have_one_input(old, new)]
        tried = ((serial, old, *self._compared(old, new)) for serial, old in sure[:1] or candidates)
        first = None
        for serial, old, names, rows in tried:
            if names and (sure or all(row.ok for row in rows)):
                on_data = [] if has_other_data or sure else self._on_data(old, new)
                if not all(row.ok for row in on_data) and len(candidates) > 1:
                    first = first or (serial, old, names, rows)  # another may fit better
                    continue
                self._take(serial, old, new, [*self._settled(old, new, names, rows, takes), *on_data])
                return _handed_on(old, new, names)
            if first is None and serial not in self._suspects and _is_comparable(old, new, names, has_other_data):
                first = serial, old, names, rows
        if first is None:
            self.lone["new", new.kind, new.line] += 1
            return {}
        serial, old, names, rows = first
        self._suspects[serial] = (
            new,
            [*self._settled(old, new, names, rows, takes), *([] if has_other_data else self._on_data(old, new))],
        )
        return _handed_on(old, new, names) if len(candidates) == 1 or old.kind == new.kind else {}

    def taken(self) -> list[Row]:
        """The rows since the last call. What is still unpaired stays so."""
        for serial, old in [pair for group in self._waiting.values() for pair in group.items()]:
            if serial in self._suspects:
                self._take(serial, old, *self._suspects.pop(serial))
            else:
                self.lone["old", old.kind, old.line] += 1
        self._waiting.clear()
        rows, self._rows = self._rows, []
        return rows

    def _candidates(self) -> list[tuple[int, Evaluation]]:
        def first_of(group: dict[int, Evaluation]) -> Iterator[tuple[int, Evaluation]]:
            unsuspected = (pair for pair in group.items() if pair[0] not in self._suspects)
            yield from itertools.islice(group.items(), 1)
            yield from itertools.islice(unsuspected, _LOOKED_AHEAD)

        return sorted(dict(pair for group in self._waiting.values() for pair in first_of(group)).items())

    def _take(self, serial: int, old: Evaluation, new: Evaluation, rows: list[Row]) -> None:
        del self._waiting[old.kind, old.line][serial]
        if serial in self._suspects:
            ousted, _ = self._suspects.pop(serial)
            self.lone["new", ousted.kind, ousted.line] += 1
        if old.cut != new.cut:
            self.lone.update([("old", old.kind, old.line), ("new", new.kind, new.line)])
        elif old.kind != MEANS:
            self.compared += 1
            self._failed.update(row.key for row in rows if row.status == "differs")
            self._rows += [dataclasses.replace(row, line=new.line, step=new.step) for row in rows]

    def _compared(self, old: Evaluation, new: Evaluation) -> tuple[dict[str, str], list[Row]]:
        """The new side's name for each of the old side's values that has a partner, and their rows."""
        names: dict[str, str] = {}
        rows: dict[str, Row] = {}

        def pair(choose: Callable[[str, list[str]], Iterable[str]], must_agree: bool = False) -> None:
            for name in [each for each in old.values if each not in names]:
                free = [each for each in new.values if each not in names.values()]
                for other in choose(name, [each for each in free if new.size_of(each) == old.size_of(name)]):
                    row = self._row(old.key_of(name), old.values[name], like(old, name, new.values[other]))
                    if row.ok or not must_agree:
                        names[name], rows[name] = other, row
                        break

        def named_alike(name: str, free: list[str]) -> list[str]:
            return [each for each in free if each == name]

        # A name with a number in it may be an automatic one, which another version gives to something else.
        pair(lambda name, free: [] if re.search(r"\d", name) else named_alike(name, free))
        pair(lambda name, free: sorted(free, key=name.__ne__), must_agree=True)
        if len(old.values) == len(new.values):
            pair(lambda name, free: free)
        pair(named_alike)
        if not names and _are_one_call(old, new):
            detail = " against ".join(f"{sum(map(each.size_of, each.values))} numbers" for each in (old, new))
            return {}, [Row(old.key_of(next(iter(old.values))), "other shape", detail=detail, phase=EVALUATION)]
        return names, [rows[name] for name in names]

    def _on_data(self, old: Evaluation, new: Evaluation) -> list[Row]:
        """A result may hardly move with its data."""
        is_alike = old.kind == new.kind and (old.kind != RUN or old.values.keys() == new.values.keys())
        if not (is_alike and old.inputs and len(old.inputs) == len(new.inputs)):
            return []
        key = old.key_of("val_data" if old.kind == VALIDATION else "data")
        rows = [
            self._checks.values(EVALUATION, key, np.array(one), np.array(other))
            for one, other in zip(old.inputs, new.inputs)
        ]
        return [
            dataclasses.replace(row, detail=f"the squares add up to {row.detail}", may_be_rounding=False)
            for row in rows
            if not row.ok
        ][:1]

    def _row(self, key: str, old: ndarray, new: ndarray) -> Row:
        old, new = old.ravel(), new.ravel()
        if old.tobytes() == new.tobytes():
            return Row(key, "agrees", 0.0, phase=EVALUATION)
        if old.dtype.kind == new.dtype.kind == "f":  # a metric may be 0/0 on both sides
            is_alike = ~np.isfinite(old) & ((old == new) | (np.isnan(old) & np.isnan(new)))
            old, new = np.where(is_alike, 0, old), np.where(is_alike, 0, new)
        row = self._checks.values(EVALUATION, key, old, new)
        if row.ok and "f" not in (old.dtype.kind, new.dtype.kind) and (old != new).any():
            return dataclasses.replace(row, status="differs", detail="other whole numbers")
        return dataclasses.replace(row, may_be_rounding=False)

    def _settled(
        self, old: Evaluation, new: Evaluation, names: dict[str, str], rows: list[Row], takes: Takes | None
    ) -> list[Row]:
        """A count, such as an accuracy, jumps where rounding breaks a tie."""
        by_name = dict(zip(names, rows))
        open_names = [name for name, row in by_name.items() if row.status == "differs" and row.key not in self._failed]
        if not open_names or old.kind == MEANS or old.cut != new.cut:
            return rows
        for one, other in takes() if takes else ():
            for name in list(open_names):
                sides = [like(old, name, each[names[name]]) for each in (new.values, one, other)]
                row = _judged(by_name[name], old.values[name], *sides)
                if row is not None:
                    by_name[name] = row
                    open_names.remove(name)
            if not open_names:
                break
        for name in () if takes else open_names:
            row = by_name[name]
            share = np.mean(old.values[name].ravel() != like(old, name, new.values[names[name]]).ravel())
            is_count = "loss" not in name and len(open_names) < len(names) and min(row.error, share) <= _MOST_SPREAD
            if is_count or row.error <= _NEAR * row.allowed:
                by_name[name] = dataclasses.replace(
                    row, status="unresolved", detail=f"it may be rounding: {row.detail}"
                )
        return list(by_name.values())


def _judged(row: Row, old: ndarray, new: ndarray, one: ndarray, other: ndarray) -> Row | None:
    """None unless the two nudged takes are as far apart as the sides."""
    old, new, one, other = (each.astype(np.float64).ravel() for each in (old, new, one, other))
    spreads = np.abs(one - other)
    is_whole = np.array_equal(old, np.rint(old)) and np.array_equal(new, np.rint(new))
    allowed = _WITHIN_SAMPLES * (spreads if is_whole else spreads.max()) + row.allowed * row.scale * (not is_whole)
    if not np.all(np.abs(new - old) <= allowed):
        return None
    share = np.mean(spreads > 0) if is_whole and old.size > 1 else spreads.max() / row.scale
    evidence = f"the new side differs from itself by {share:.1e}"
    return dataclasses.replace(row, status="within noise", detail=evidence)


def like(old: Evaluation, name: str, value: ndarray) -> ndarray:
    """The entries of a value that the old side has kept of its own."""
    return sample(value, old.values[name].size) if name in old.sizes else value


def _handed_on(old: Evaluation, new: Evaluation, names: dict[str, str]) -> dict[str, ndarray]:
    return {
        own: old.values[name].reshape(new.values[own].shape).astype(new.values[own].dtype)
        for name, own in names.items()
        if name not in old.sizes
    }


def _may_be_partners(old: Evaluation, new: Evaluation) -> bool:
    if old.kind == new.kind:
        return True
    return old.kind in _OF_OUTPUTS and new.kind in _OF_OUTPUTS and _shared_inputs(old, new) > 0


def _are_one_call(old: Evaluation, new: Evaluation) -> bool:
    """The two programs may lie in different files."""
    numbers = [each.line.rpartition(":")[2] for each in (old, new)]
    return old.kind == new.kind and numbers[0] == numbers[1] and old.values.keys() == new.values.keys()


def _shared_inputs(old: Evaluation, new: Evaluation) -> int:
    return sum(any(math.isclose(one, other, rel_tol=1e-5) for other in new.inputs) for one in old.inputs)


def _have_one_input(old: Evaluation, new: Evaluation) -> bool:
    """And results of the same form, so that they are one evaluation."""
    sizes = [sorted(map(each.size_of, each.values)) for each in (old, new)]
    is_alike = old.values.keys() == new.values.keys() or (old.kind != RUN and bool(old.inputs))
    if old.kind == LAYER:  # several may read one tensor
        is_alike = _are_one_call(old, new)
    return is_alike and sizes[0] == sizes[1] and _shared_inputs(old, new) == len(old.inputs) == len(new.inputs)


def _is_comparable(old: Evaluation, new: Evaluation, names: dict[str, str], has_other_data: bool) -> bool:
    """Whether it is a difference if these two disagree."""
    if has_other_data and _shared_inputs(old, new) < len(old.inputs):
        return False
    if old.kind == new.kind:
        return (bool(names) and old.kind != LAYER) or _are_one_call(old, new)
    if {old.kind, new.kind} == {PREDICT, CALL}:
        return bool(names)
    # One side may give logits and the other probabilities, which keep their order.
    pairs = [(old.values[name], new.values[own]) for name, own in names.items() if name not in old.sizes]
    return any(one.dtype.kind == other.dtype.kind == "f" and not rise_together(one, other) for one, other in pairs)


def rise_together(one: ndarray, other: ndarray) -> bool:
    width = one.shape[-1] if one.ndim > 1 and one.shape[-1] > 1 else one.size
    ones, others = one.reshape(-1, width), other.reshape(-1, width)
    ordered = np.take_along_axis(others, np.lexsort((others, ones)), 1)
    return bool(np.all(np.diff(ordered) >= -_MOST_SPREAD * np.ptp(others)))
