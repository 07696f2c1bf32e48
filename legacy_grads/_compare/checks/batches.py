"""Compares the data of a step. Arrays are told by their content, since a rewrite may name and order them otherwise."""

from __future__ import annotations

import dataclasses
from typing import Mapping

import numpy as np
from numpy import ndarray

from ..records.row import Row
from ..records.steps import BATCH, DATA, FEED, Step
from .steps import Checks


def with_old_data(
    step: Step, data: Mapping[str, ndarray], kind: str, checks: Checks
) -> tuple[dict[str, ndarray], list[Row]]:
    """Where both sides are fed in the same way: the old side's data for each array that has a partner."""
    if not (kind == step.data_kind == BATCH or (kind == step.data_kind == FEED and data.keys() == step.data.keys())):
        return dict(data), []
    olds, news = (
        {name: each for name, each in side.items() if not _is_unweighted(name, each)} for side in (step.data, data)
    )
    found, given = {}, dict(data)
    for needs_equal in (True, False):
        for name, new in list(news.items()):
            alike = [each for each, old in olds.items() if _are_alike(each, old, name, new, kind)]
            tried = ((each, _compared(each, olds[each], new, checks)) for each in sorted(alike, key=name.__ne__))
            partner, check = next((pair for pair in tried if pair[1].ok or not needs_equal), ("", None))
            if check is not None:
                found[partner], given[name] = check, olds.pop(partner).reshape(new.shape).astype(new.dtype)
                del news[name]
    fed = [name for name in data if given[name] is not data[name]]
    if not all(each.ok for each in found.values()) and _rows_of(given, fed) == _rows_of(data, fed):
        return given, [Row(name, "agrees", 0.0, detail="the same rows in another order", phase=DATA) for name in found]
    return given, list(found.values())


def suspects(step: Step, data: Mapping[str, ndarray], checks: Checks) -> list[Row]:
    """For a step whose loss differs: the old side's arrays of which the new side has a like one, but no equal one."""
    found = []
    for name, old in step.data.items():
        if _is_unweighted(name, old):
            continue
        sized = [each for each in data.values() if each.size == old.size and len(each) == len(old)]
        others = [each for each in data.values() if each.shape[1:] == old.shape[1:] and each.ndim > 1]
        if sized:
            found.append(min((_compared(name, old, each, checks) for each in sized), key=lambda check: check.error))
        elif others:
            found.append(Row(name, "differs", detail=f"{len(old)} rows against {len(others[-1])}", phase=DATA))
    # Most arrays that pass by are no data, so one that is equal on both sides speaks for the others.
    is_shown = step.data_kind in (BATCH, FEED) or not any(each.ok for each in found)
    return [each for each in found if not each.ok and is_shown]


def _is_unweighted(name: str, value: ndarray) -> bool:
    return name.startswith("sample_weight") and bool((value == 1).all())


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


def _rows_of(data: Mapping[str, ndarray], names: list[str]) -> object:
    """Whole rows, in any order: an input that has lost its label makes another row."""
    arrays = [np.atleast_1d(data[name]) for name in names]
    if len(set(map(len, arrays))) > 1:
        return object()
    return sorted(b"".join(each.tobytes() for each in row) for row in zip(*arrays))
