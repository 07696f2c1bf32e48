"""Compares how two sides order their rows, and their rows where chance gives each side another order."""

from __future__ import annotations

import math
from typing import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..records.orders import DATASET, FIT, QUEUE, THREADS, Order
from ..records.steps import DATA, RANDOMNESS, SHUFFLING, Mismatch

_MOST_ROWS = 2**12
_CHANCE = 6  # standard errors
_ALIGNED = 0.9  # a correlation
_COVERED = 0.9  # of a side's later rows have come before
_FEWEST_ROWS = 8
_ROUNDING = 1e-5
_DIRECTIONS = np.random.RandomState(0).random_sample((2**12, 2)).astype(np.float32)


def may_differ_by_chance(old: Order | None, new: Order | None) -> bool:
    if old is None or new is None:
        return False
    return old.is_racy or new.is_racy or old.means != new.means


class Stream:
    """The batches that both sides brought to the steps of one model. Of each row, four numbers are kept."""

    def __init__(self, step: int) -> None:
        self.step = step
        self.orders: tuple[Order | None, Order | None] = (None, None)
        self.unordered_at = 0  # the first step whose batches differ
        self._marks: dict[str, list[ndarray]] = {}  # by the array's name, for each batch: [side, row, number]
        self._rows = self._largest_batch = 0

    def add(self, pairs: Mapping[str, Sequence[ndarray]]) -> None:
        """The old and the new side's arrays of one batch."""
        count = max((len(old) for old, _ in pairs.values()), default=0)
        pairs = {name: pair for name, pair in pairs.items() if len(pair[0]) == count and pair[0].size}
        if self._rows < _MOST_ROWS and (not self._marks or self._marks.keys() == pairs.keys()):
            for name, pair in pairs.items():
                marks = np.stack([_marks_of(each.reshape(count, -1)[:_MOST_ROWS]) for each in pair])
                self._marks.setdefault(name, []).append(marks)
            self._rows += count
            self._largest_batch = max(self._largest_batch, count)

    def note_unordered(self, step: int) -> None:
        self.unordered_at = self.unordered_at or step

    def mismatches(self, has_seen_all: bool) -> list[Mismatch]:
        """`has_seen_all` if every step of the program was compared."""
        step = self.unordered_at or self.step
        found = [Mismatch(DATA, "", name, detail, step) for name, detail in self._other_rows()][:1]
        detail = self._other_shuffling(has_seen_all)
        return [*found, Mismatch(RANDOMNESS, SHUFFLING, "the rows", detail, step)] if detail else found

    @property
    def is_covered(self) -> bool:
        """Whether both sides have been through their rows, so that those were compared one by one."""
        return bool(self._marks) and all(_share_of_repeats(side) >= _COVERED for side in self._joined(self._marks))

    def _joined(self, names: Sequence[str] | Mapping[str, object]) -> ndarray:
        return np.concatenate([np.concatenate(self._marks[name], 1)[..., :2] for name in names], 2)

    def _other_rows(self) -> Iterator[tuple[str, str]]:
        if not self.unordered_at or not self._marks:
            return
        whole = self._joined(self._marks)
        shared = _are_among(whole[1], whole[0])
        shares = {name: _are_among(*self._joined([name])[::-1]) for name in self._marks}
        rarest = min(shares, key=lambda name: shares[name].mean())
        if self._are_aligned():
            unequal = [name for name in self._marks if not _are_near(self._joined([name]))]
            yield (unequal or [rarest])[0], "the sides take their rows in one order, and these have other values"
        for name, batches in self._marks.items():
            detail = _other_moments(batches)
            if detail:
                yield name, detail
        if self.is_covered and shared.mean() < 1 / 2 and shares[rarest].mean() < 1 / 2:
            yield rarest, f"only {shares[rarest].mean():.0%} of the new side's rows are among the old side's"
        for name, among in shares.items():
            is_identifying = _count_distinct(self._joined([name])[0]) == _count_distinct(whole[0]) > len(whole[0]) / 50
            is_varied = _count_distinct(whole[0]) >= _FEWEST_ROWS
            repeats = _share_of_repeats(whole[0]) > 0 and is_varied
            if is_identifying and repeats and among.sum() >= _FEWEST_ROWS and shared[among].mean() < _COVERED:
                yield name, "its rows are the old side's, but come with other labels or weights"

    def _are_aligned(self) -> bool:
        """Whether an array that varies is nearly the same in each place, which no other order would give."""
        old, new = np.concatenate([self._joined([name])[..., :1] for name in self._marks], 2)
        return len(old) >= _FEWEST_ROWS and any(
            min(one.std(), other.std()) > 1e-4 * np.abs(one).max() and np.corrcoef(one, other)[0, 1] > self._least(one)
            for one, other in zip(old.T, new.T)
        )

    @staticmethod
    def _least(marks: ndarray) -> float:
        """Few rows, or rows of which most are equal, may match by chance."""
        unusual = len(marks) - np.unique(marks, return_counts=True)[1].max()
        return max(_ALIGNED, math.tanh(_CHANCE / math.sqrt(max(unusual - 3, 1e-9)))) if unusual > _FEWEST_ROWS else 2

    def _other_shuffling(self, has_seen_all: bool) -> str:
        old, new = self.orders
        if old is None or new is None or old == new or not self._marks or (self._are_aligned() and self.unordered_at):
            return ""
        if len(old.seeds) == len(new.seeds) and old.seeds != new.seeds:
            side = "old" if len(set(old.seeds)) < len(set(new.seeds)) else "new"
            return f"two shuffles share a seed, and so their order, on the {side} side alone"
        rows = self._joined(self._marks)
        distinct = _count_distinct(rows[0])
        if (distinct <= self._largest_batch < len(rows[0])) or (old.means != new.means and not self.unordered_at):
            return ""  # each batch is all the data, or what shuffles does not feed these steps
        anew = [self._reshuffles(order, side) for order, side in zip((old, new), rows)]
        is_one_pass = has_seen_all and len(rows[0]) <= distinct + self._largest_batch
        if None not in anew and anew[0] != anew[1] and not is_one_pass:
            return f"only the {'old' if anew[0] else 'new'} side shuffles anew for each pass over the data"
        is_fixed = [not order.means and not is_anew for order, is_anew in zip((old, new), anew)]
        if is_fixed[0] != is_fixed[1] and (new if is_fixed[0] else old).means in (FIT, DATASET):
            return f"only the {'new' if is_fixed[0] else 'old'} side shuffles"
        if old.is_partial != new.is_partial and {old.means, new.means} == {FIT, DATASET}:
            return f"the {'old' if old.is_partial else 'new'} side shuffles only batches, or only within a small buffer"
        return self._other_mixing() if self.unordered_at else ""

    def _reshuffles(self, order: Order, rows: ndarray) -> bool | None:
        """Where the watch has not fixed the order: whether a row that comes again has another neighbour."""
        if order.means in (FIT, DATASET, QUEUE):
            return order.reshuffles
        again = _are_repeats(rows)[:-1]
        pairs_again = _are_repeats(np.hstack([rows[:-1], rows[1:]]))
        if again.sum() < max(_FEWEST_ROWS, self._largest_batch) or order.means == THREADS:
            return None
        return bool(pairs_again[again].mean() < 1 / 2)

    def _other_mixing(self) -> str:
        """Rows that are sorted, as by class, give batches that differ from each other more than chance allows."""
        for name, batches in self._marks.items():
            full = [each[..., 0] for each in batches if each.shape[1] == self._largest_batch > 1]
            if len(full) >= _FEWEST_ROWS:
                marks = np.stack(full, 1)
                shares = marks.mean(2).var(1) * self._largest_batch / np.maximum(marks.var((1, 2)), 1e-300)
                if shares.max() > _CHANCE * max(shares.min(), 1):
                    return f"the {('old', 'new')[shares.argmax()]} side's rows come sorted by {name!r}"
        return ""


def _marks_of(rows: ndarray) -> ndarray:
    """Two random projections, which tell rows apart, and then each row's mean and spread."""
    rows = np.nan_to_num(rows.astype(np.float32))
    projected = rows @ np.resize(_DIRECTIONS, (rows.shape[1], 2))
    return np.column_stack([projected, rows.mean(1), rows.std(1)]).astype(np.float64)


def _are_near(sides: ndarray) -> bool:
    return bool(np.allclose(sides[0], sides[1], rtol=1e-4))


def _ids_of(rows: ndarray) -> ndarray:
    """A number for each row, which is the same for those that are equal but for rounding."""
    ids = np.zeros(len(rows), np.int64)
    for column in rows.T:
        order = np.lexsort((column, ids))
        is_another = (np.diff(ids[order]) != 0) | (np.diff(column[order]) > _ROUNDING * np.abs(column).max())
        ids[order] = np.concatenate([[0], np.cumsum(is_another)])
    return ids


def _are_among(rows: ndarray, others: ndarray) -> ndarray:
    ids = _ids_of(np.concatenate([rows, others]))
    return np.isin(ids[: len(rows)], ids[len(rows) :])


def _are_repeats(rows: ndarray) -> ndarray:
    found = np.ones(len(rows), bool)
    if len(rows):
        found[np.unique(_ids_of(rows), return_index=True)[1]] = False
    return found


def _count_distinct(rows: ndarray) -> int:
    return int((~_are_repeats(rows)).sum())


def _share_of_repeats(rows: ndarray) -> float:
    later = _are_repeats(rows)[-max(len(rows) // 4, _FEWEST_ROWS) :]
    return float(later.mean()) if len(rows) >= 2 * _FEWEST_ROWS else 0.0


def _other_moments(batches: Sequence[ndarray]) -> str:
    """A row that comes again is no new evidence, and the rows of a batch may have come from one file."""
    marks = np.concatenate(batches, 1)
    count = max(_count_distinct(marks[0, :, :2]), _count_distinct(marks[1, :, :2]))
    if marks.shape[1] < 2 * _FEWEST_ROWS or len(batches) < 2:
        return ""
    for name, take in _MOMENTS.items():
        values = take(marks)
        by_batch = np.stack([take(batch).mean(1) for batch in batches], 1)
        few = count if count > 2 * _FEWEST_ROWS else values.shape[1]  # labels repeat anyway
        error = math.sqrt(max(values.var(1).sum() / few, by_batch.var(1).sum() / len(batches)))
        old, new = values.mean(1)
        if abs(old - new) > _CHANCE * error + 1e-4 * np.abs(marks[..., 2:]).max():
            return f"in any order, its {name} is {old:.3g} against {new:.3g}"
    return ""


_MOMENTS: dict[str, Callable[[ndarray], ndarray]] = {
    "mean": lambda marks: marks[..., 2],
    "size": lambda marks: np.hypot(marks[..., 2], marks[..., 3]),
}
