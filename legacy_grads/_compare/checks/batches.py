"""Compares the data of a step. Arrays are told by their content, since a rewrite may name and order them otherwise."""

from __future__ import annotations

import dataclasses
from typing import Iterable, Mapping

import numpy as np
from numpy import ndarray

from ..records.row import Row
from ..records.steps import BATCH, DATA, FEED, Step
from .steps import Checks

REORDERED = "the same rows in another order"
Arrays = Mapping[str, ndarray]


def partners_of(step: Step, data: Arrays, kind: str, checks: Checks) -> dict[str, Row]:
    """Where both sides are fed in the same way: for each new array, how it compares with its partner."""
    if not (kind == step.data_kind == BATCH or (kind == step.data_kind == FEED and data.keys() == step.data.keys())):
        return {}
    olds, news = _weighted(step.data), _weighted(data)
    found: dict[str, Row] = {}
    for needs_equal in (True, False):
        for name, new in list(news.items()):
            alike = [each for each, old in olds.items() if _are_alike(each, old, name, new, kind)]
            tried = (_compared(each, olds[each], new, checks) for each in sorted(alike, key=name.__ne__))
            check = next((each for each in tried if each.ok or not needs_equal), None)
            if check is not None:
                found[name] = check
                del olds[check.key], news[name]
    return found


def by_shape(step: Step, data: Arrays) -> dict[str, str]:
    """For batches of other rows: the old side's name for each new array. Empty unless each has one."""
    olds = _weighted(step.data)
    found: dict[str, str] = {}
    if step.data_kind == FEED and olds.keys() == data.keys() and all(len(olds[at]) == len(data[at]) for at in olds):
        return {name: name for name in data}  # their rows may be padded to other lengths
    for name, new in _weighted(data).items():
        distances = {
            each: (
                each != name,
                each.split()[0] != name.split()[0],
                abs(old.mean() - new.mean()) + abs(old.std() - new.std()),
            )
            for each, old in olds.items()
            if (old.size, len(old)) == (new.size, len(new)) and each not in found.values()
        }
        if not distances:
            return {}
        found[name] = min(distances, key=distances.__getitem__)
    return found


def replaced(olds: Arrays, data: Arrays, names: Mapping[str, str]) -> dict[str, ndarray]:
    def given(own: ndarray, old: ndarray) -> ndarray:
        return (old.reshape(own.shape) if old.size == own.size else old).astype(own.dtype)

    return {name: given(own, olds[names[name]]) if name in names else own for name, own in data.items()}


def are_same_rows(olds: Arrays, data: Arrays, names: Mapping[str, str]) -> bool:
    """Whole rows, in any order: an input that has lost its label makes another row."""
    if len({len(data[name]) for name in names}) != 1:
        return False
    return sorted(_rows_of(replaced(olds, data, names), names)) == sorted(_rows_of(data, names))


def old_places(olds: Arrays, data: Arrays, names: Mapping[str, str]) -> ndarray:
    """For the same rows: where the old side has each."""
    sides = _rows_of(replaced(olds, data, names), names), _rows_of(data, names)
    old, new = (np.array(sorted(range(len(rows)), key=rows.__getitem__)) for rows in sides)
    return np.asarray(old[np.argsort(new)])


def suspects(step: Step, data: Arrays, checks: Checks) -> list[Row]:
    """For a step whose loss differs: the old side's arrays of which the new side has a like one, but no equal one."""
    found = []
    for name, old in _weighted(step.data).items():
        sized = [each for each in data.values() if each.size == old.size and len(each) == len(old)]
        others = [each for each in data.values() if each.shape[1:] == old.shape[1:] and each.ndim > 1]
        if sized:
            found.append(min((_compared(name, old, each, checks) for each in sized), key=lambda check: check.error))
        elif others:
            found.append(Row(name, "differs", detail=f"{len(old)} rows against {len(others[-1])}", phase=DATA))
    # Most arrays that pass by are no data, so one that is equal on both sides speaks for the others.
    is_shown = step.data_kind in (BATCH, FEED) or not any(each.ok for each in found)
    return [each for each in found if not each.ok and is_shown]


def _weighted(data: Arrays) -> dict[str, ndarray]:
    """Without the sample weights of 1 that some versions add."""
    return {name: each for name, each in data.items() if not (name.startswith("sample_weight") and (each == 1).all())}


def _are_alike(old_name: str, old: ndarray, new_name: str, new: ndarray, kind: str) -> bool:
    is_same_part = old_name.split()[0] == new_name.split()[0] if kind == BATCH else old_name == new_name
    return is_same_part and old.size == new.size


def _compared(name: str, old: ndarray, new: ndarray, checks: Checks) -> Row:
    """Whole numbers, such as ids, must be equal."""
    new = new.reshape(old.shape)
    if np.array_equal(old, new) or (old.dtype.kind == new.dtype.kind == "f" and old.tobytes() == new.tobytes()):
        return Row(name, "agrees", 0.0, phase=DATA)
    check = checks.values(DATA, name, old, new)
    if check.ok and np.array_equal(old, np.rint(old)) and np.array_equal(new, np.rint(new)):
        check = dataclasses.replace(check, status="differs", detail="other whole numbers")
    return dataclasses.replace(check, may_be_rounding=False)


def _rows_of(data: Arrays, names: Iterable[str]) -> list[bytes]:
    return [b"".join(each.tobytes() for each in row) for row in zip(*(data[name] for name in names))]
