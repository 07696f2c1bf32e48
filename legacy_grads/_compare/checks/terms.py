"""Measures how far a port's gradients are from the old side's, apart from the weights of its loss's terms."""

from __future__ import annotations

import math
from typing import Mapping, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ..records.sparse_rows import dense
from ..records.steps import Tensor, Thinned
from ..stored import thinning

_NOISE = 1e-4  # of the largest gradient
_FEWEST_ENTRIES, _MOST_ENTRIES = 3, 2**14
_LEAST_SHOWN, _CLEAR = 5e-5, 10  # a finding must move a gradient by this share, and by so many times what is left


class Fit(NamedTuple):
    distance: float  # about 1 for gradients that have nothing in common
    factors: Mapping[int, float] = {}  # of the terms that have another weight on the old side
    penalties: Mapping[str, float] = {}  # the multiple of each weight that only the old gradient holds


NO_FIT = Fit(math.inf)


def fit(old: Mapping[str, Tensor], weights: Mapping[str, ndarray], terms: Sequence[Mapping[str, ndarray]]) -> Fit:
    """Finds the factors and penalties that bring the sum of these terms' gradients nearest to the old ones."""
    targets = {key: _entries(old[key], old[key]) for key in old if key in weights}
    largest = max((np.abs(each).max(initial=0) for each in targets.values()), default=0.0)
    targets = {key: each for key, each in targets.items() if np.abs(each).max(initial=0) > _NOISE * largest}
    keys = [key for key, each in targets.items() if each.size >= _FEWEST_ENTRIES] or list(targets)
    own = {key: _entries(weights[key], old[key]) for key in keys}
    parts = {
        key: np.stack([_entries(term[key], old[key]) if key in term else 0 * own[key] for term in terms], 1)
        for key in keys
    }
    if not keys or not all(np.isfinite(each).all() for each in (*parts.values(), *targets.values())):
        return NO_FIT
    gaps = {key: targets[key] - parts[key].sum(1) for key in keys}
    sizes = {key: max(_norm(_across(targets[key], own[key])), 0.01 * _norm(targets[key])) for key in keys}
    matrix, wanted = (
        np.concatenate([_across(each[key], own[key]) / sizes[key] for key in keys]) for each in (parts, gaps)
    )
    # A term that is itself an L2 penalty has nothing left across the weights.
    is_free = np.linalg.norm(matrix, axis=0) > _LEAST_SHOWN
    shifts = np.zeros(len(terms))
    shifts[is_free] = np.linalg.lstsq(matrix[:, is_free], wanted, rcond=1e-6)[0]
    distance = _norm(wanted - matrix @ shifts) / math.sqrt(len(keys))
    least = max(_CLEAR * distance, _LEAST_SHOWN) if distance < 1 / _CLEAR else math.inf
    factors = {
        at: 1 + shift for at, shift in enumerate(shifts) if _norm(shift * matrix[:, at]) > least * math.sqrt(len(keys))
    }
    along = {key: _along(gaps[key] - parts[key] @ shifts, own[key]) for key in keys}
    penalties = {key: share for key, share in along.items() if abs(share) * _norm(own[key]) > least * sizes[key]}
    return Fit(distance, factors, penalties)


def _entries(tensor: Tensor, old: Tensor) -> ndarray:
    """Those that a recording keeps, or else a spread of them."""
    if isinstance(tensor, Thinned):
        return tensor.sample.astype(np.float64)
    flat = dense(tensor).ravel()
    some = flat[thinning.places(flat.size)] if isinstance(old, Thinned) else flat[:: flat.size // _MOST_ENTRIES | 1]
    return some.astype(np.float64)


def _norm(vector: ndarray) -> float:
    return float(np.linalg.norm(vector))


def _along(vector: ndarray, weight: ndarray) -> float:
    return float(weight @ vector / (weight @ weight)) if weight.any() and weight.size >= _FEWEST_ENTRIES else 0.0


def _across(vectors: ndarray, weight: ndarray) -> ndarray:
    if not weight.any() or weight.size < _FEWEST_ENTRIES:
        return vectors
    return np.asarray(vectors - np.multiply.outer(weight, weight @ vectors / (weight @ weight)))
