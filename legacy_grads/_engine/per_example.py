"""Joins the outcomes of single rows, so that their mean or sum is the gradient of one batch of them all."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import ndarray

from .._values import nest
from .accumulate import Accumulator, Denominator, require_alike, require_one_shape
from .backends.interface import ChunkResult, Layout, Term


class RowAccumulator(Accumulator):
    """Collects each row's own gradient. Each array that it is given has a leading axis, with an entry for each row."""

    def __init__(self, is_summed: bool) -> None:
        super().__init__()
        self._is_summed = is_summed
        self._outcomes: list[ChunkResult] = []

    def add(self, outcome: ChunkResult, layout: Layout) -> None:
        self.chunks += 1
        self._first = self._first or (outcome, layout)
        require_alike(self._first, outcome, layout)
        values = {
            key: _of_rows(value) if key in layout.per_row else value[0].copy() for key, value in outcome.values.items()
        }
        self._keep_values(values, layout)
        self._outcomes.append(outcome._replace(values={}))

    def result(self) -> tuple[float, dict[str, ndarray], Layout]:
        """Joins the chunks. It uses them up, so that the rows are never all held twice."""
        assert self._first is not None
        first, layout = self._first
        target, shares = 0.0, []
        for at in range(len(first.terms)):
            term = _joined([outcome.terms[at] for outcome in self._outcomes])
            share = _share_of_each_row(term)
            target += float(np.sum(share * np.where(share == 0, 0, term.value)))
            shares.append(share if self._is_summed else share * len(share))
        arrays = {}
        for key in layout.keys:
            terms = [at for at, found in enumerate(first.gradients) if key in found]
            parts = [
                _scaled(_stacked(key, [outcome.gradients[at] for outcome in self._outcomes]), shares[at])
                for at in terms
            ] or [_stacked(key, [outcome.zeros for outcome in self._outcomes])]
            for part in parts[1:]:
                parts[0] += part
            arrays[key] = _of_rows(parts[0]) if key in layout.per_row else parts[0]
        return target, arrays, layout


def _of_rows(stacked: ndarray) -> ndarray:
    """Each row was run as a batch of one."""
    return stacked[:, 0] if stacked.shape[1:2] == (1,) else stacked


def _joined(terms: list[Term]) -> Term:
    value = np.concatenate([term.value for term in terms]).astype(np.float64)
    if terms[0].count is None:
        return Term(value)
    shares = [np.concatenate(parts) for parts in zip(*(term.shares for term in terms))]
    return Term(value, np.concatenate([term.count for term in terms]).astype(np.float64), shares)


def _share_of_each_row(term: Term) -> ndarray:
    """What each row's own value counts for in the batch's."""
    if term.count is None:
        return np.ones(len(term.value))
    count = Denominator()
    weights = count.add(term.count, np.reshape(term.shares, (len(term.shares), len(term.count))))
    return weights / count.divisor if count.divisor else weights


def _stacked(key: str, holders: list[dict[str, Any]]) -> ndarray:
    parts = [holder.pop(key) for holder in holders]
    require_one_shape(key, parts)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _scaled(rows: ndarray, factors: ndarray) -> ndarray:
    if np.allclose(factors, 1, 1e-14, 0):
        return rows
    rows[factors == 0] = 0  # every step masked, or a weight of zero: Keras has divided by zero
    rows *= factors.astype(rows.dtype).reshape(-1, *[1] * (rows.ndim - 1))
    return rows


def add_up(rows: ChunkResult, layout: Layout, batch: ChunkResult, precision: str | None) -> bool:
    """Whether the outcomes of single rows make up that of the same rows run together."""
    shares = [_share_of_each_row(_joined([term])) for term in rows.terms]
    tolerance = 5e-2 if precision else 1e-3
    gaps, scales = [], []
    for key in {key for found in (*rows.gradients, *batch.gradients) for key in found}:
        parts = [_scaled(found[key].copy(), share) for found, share in zip(rows.gradients, shares) if key in found]
        wholes = [found[key] for found in batch.gradients if key in found]
        if not parts or not wholes:
            return False
        each, whole = sum(parts[1:], parts[0]), sum(wholes[1:], wholes[0])
        joined = each if key in layout.per_row else each.sum(0)
        if joined.size != whole.size:
            return False
        gaps.append(np.linalg.norm(joined.ravel() - whole.ravel()))
        scales.append(max(np.linalg.norm(whole), np.linalg.norm(each)))
    # A gradient that is only rounding noise is measured against the others. NaN is left for the caller to see.
    return not any(gap > tolerance * max(scale, 1e-3 * max(scales)) for gap, scale in zip(gaps, scales))


def differ(one: ChunkResult, other: ChunkResult) -> bool:
    """By more than the order of a sum would explain."""
    pairs = zip(nest.leaves(one.gradients), nest.leaves(other.gradients))
    gaps, sizes = zip(*((np.linalg.norm(a - b), np.linalg.norm(a)) for a, b in pairs))
    return bool(sum(gaps) > 1e-5 * sum(sizes))
