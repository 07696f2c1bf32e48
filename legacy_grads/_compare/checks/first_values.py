"""Compares how two sides initialise their weights, before the new side's values are overwritten."""

from __future__ import annotations

import math
import zlib
from typing import Collection, Sequence

import numpy as np
from numpy import ndarray

from ... import _changes as changes
from ..records.steps import INITIALIZER, START, Mismatch, Weight

# Two samples of one distribution stay within this many standard errors.
_CHANCE = 6
_FEWEST_ENTRIES, _MOST_ENTRIES = 16, 2**22
_MOST_NORMALISED = 2**18  # entries. The norm of more hardly depends on chance


class FirstValues:
    def __init__(self) -> None:
        self._found: dict[str, Mismatch] = {}
        self._trained: set[str] = set()
        self._first_by_new: dict[int, tuple[str, int]] = {}  # by a checksum: its key, and the other side's checksum
        self._first_by_old: dict[int, tuple[str, int]] = {}

    @property
    def mismatches(self) -> list[Mismatch]:
        return list(self._found.values())

    def compare(
        self, weight: Weight, partners: Sequence[Weight], old: ndarray, new: ndarray, step: int, rtol: float
    ) -> None:
        """`new` holds the values of the new side's `partners`, in the layout of the old side's `weight`."""
        key, is_drawn = weight.key, any(each.is_drawn for each in (weight, *partners))
        if np.array_equal(old, new):
            return
        detail = _other_law(weight, partners, old, new) if is_drawn else _other_values(old, new, rtol)
        reuse = self._other_reuse(key, old, new) if is_drawn else ""
        if detail or reuse:
            cause = INITIALIZER if detail else changes.INITIALIZER_REUSE.id
            self._found.setdefault(key, Mismatch(START, cause, key, detail or reuse, step))

    def after_step(self, loaded: Collection[str], trained: Collection[str]) -> None:
        """First values that the old program replaces before it trains them do not matter."""
        for key in set(loaded) - self._trained:
            self._found.pop(key, None)
        self._trained.update(trained)

    def _other_reuse(self, key: str, old: ndarray, new: ndarray) -> str:
        if old.size < 2 or old.min() == old.max() or new.min() == new.max():
            return ""
        old_sum, new_sum = (zlib.crc32(np.ascontiguousarray(side).data) for side in (old, new))
        twin, its_old_sum = self._first_by_new.setdefault(new_sum, (key, old_sum))
        old_twin, its_new_sum = self._first_by_old.setdefault(old_sum, (key, new_sum))
        if its_old_sum != old_sum:
            return f"it starts equal to {twin!r} on the new side alone. Give each layer an initializer of its own"
        if its_new_sum != new_sum:
            return f"it starts equal to {old_twin!r} on the old side alone. Give both the same seed"
        return ""


def _other_values(old: ndarray, new: ndarray, rtol: float) -> str:
    is_close = np.isclose(old, new, rtol=0, atol=rtol * np.abs(old[np.isfinite(old)]).max(initial=0), equal_nan=True)
    if is_close.all():
        return ""
    at = int(is_close.argmin())
    return f"{(~is_close).sum()} of {old.size} values differ, first {old.flat[at]:.6g} against {new.flat[at]:.6g}"


def _other_law(weight: Weight, partners: Sequence[Weight], old: ndarray, new: ndarray) -> str:
    """Where a law is not known, as in an early recording, the values are taken as samples."""
    laws = [partner.law for partner in partners if partner.law is not None]
    if weight.law is not None and len(laws) == len(partners):
        others = [law for law in laws if not law.is_like(weight.law)]
        has_all = old.size >= sum(np.prod(partner.shape) for partner in partners)  # else we cannot tell whose it is
        is_other = others and (has_all or len(others) == len(laws)) and not _are_normalised_alike(old, new)
        return f"its first values are {weight.law} against {others[0]}" if is_other else ""
    if weight.law is not None and not weight.law.can_give(new) and not _are_normalised_alike(old, new):
        return f"its first values are {weight.law} against some from {new.min():.3g} to {new.max():.3g}"
    is_beyond = len(laws) == len(partners) == 1 and laws[0].can_give(new) and not laws[0].can_give(old)
    if is_beyond and not _are_normalised_alike(old, new):
        return f"its first values are from {old.min():.3g} to {old.max():.3g} against {laws[0]}"
    return _other_distribution(old, new)


def _are_normalised_alike(old: ndarray, new: ndarray) -> bool:
    """A draw that is divided by its own norm, say, has a scale that comes by chance. But that norm is then the same."""

    def measures(values: ndarray) -> ndarray:
        matrix = values.astype(np.float64).reshape(-1, values.shape[-1] if values.ndim else 1)
        found = [matrix.mean(), matrix.std(), np.abs(matrix).max(), np.abs(matrix).mean(), np.linalg.norm(matrix)]
        radius = [np.abs(np.linalg.eigvals(matrix)).max()] if len(matrix) == matrix.shape[1] else []
        return np.array([*found, np.linalg.norm(matrix, 2), *radius])

    if not 1 < old.size <= _MOST_NORMALISED or not np.isfinite([old, new]).all():
        return False
    ours, theirs = measures(old), measures(new)
    return bool(np.isclose(ours, theirs, rtol=1e-6, atol=1e-7 * ours[2]).any())


def _is_typed(value: ndarray) -> bool:
    """Whether a single number is too round to have been drawn."""
    return bool(value.dtype.itemsize >= 4 and value.dtype.type(f"{value.item():.2g}") == value.item())


def _other_distribution(old: ndarray, new: ndarray) -> str:
    if old.size == 1:
        is_other = (_is_typed(old) or _is_typed(new)) and not math.isclose(old.item(), new.item(), rel_tol=1e-3)
        return f"its first value is {old.item():.3g} against {new.item():.3g}" if is_other else ""
    old, new = (np.ravel(side)[:: side.size // _MOST_ENTRIES + 1].astype(np.float64) for side in (old, new))
    means = old.mean(), new.mean()
    spreads = [0.0 if side.min() == side.max() else side.std() for side in (old, new)]
    if max(spreads) == 0:
        has_changed = not math.isclose(*means, rel_tol=1e-3)
    else:
        error = max(spreads) / math.sqrt(old.size)
        has_changed = min(spreads) == 0 or (
            old.size >= _FEWEST_ENTRIES
            and max(abs(means[0] - means[1]) / math.sqrt(2), abs(spreads[0] - spreads[1])) > _CHANCE * error
        )
    figures = " against ".join(f"{mean:.2g} ± {spread:.2g}" for mean, spread in zip(means, spreads))
    return f"its first values are {figures}" if has_changed else ""
