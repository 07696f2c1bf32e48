"""Tells from which distribution a weight was drawn, by finding the draw of which it is a shifted and scaled copy.

So it does not matter how an initializer is written. A draw is remembered by a few figures that ignore its order.
"""

from __future__ import annotations

import math
from collections import defaultdict, deque
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from .._compare.records.laws import ORTHOGONAL, Law

KINDS = ("uniform", "normal", "truncated")
FEWEST = 3  # any two numbers are a shifted and scaled copy of any other two
_MOST_ENTRIES, _MOST_DRAWS, _MOST_SIZES = 2**14, 1024, 1024
_ROUNDINGS = 8
_COARSEST = 1e-3  # of a weight's spread: with more rounding than this, any draw might fit
# NumPy's functions: the kind of each, and the names of its two parameters.
_OF_NUMPY = {
    **dict.fromkeys(("rand", "random", "random_sample", "ranf", "sample"), ("uniform", ())),
    **dict.fromkeys(("randn", "standard_normal"), ("normal", ())),
    "uniform": ("uniform", ("low", "high")),
    "normal": ("normal", ("loc", "scale")),
}


class _Figures(NamedTuple):
    mean: float
    spread: float
    below: float  # how far the least is from the mean, in spreads
    above: float
    skew: float


class _Draw(NamedTuple):
    kind: str
    figures: _Figures
    stated: tuple[float, float] | None


_by_size: dict[int, deque[_Draw]] = defaultdict(lambda: deque(maxlen=_MOST_DRAWS))


def note(kind: str, standard: ndarray, stated: tuple[float, float] | None = None) -> None:
    """`standard` is a draw of `DISTRIBUTIONS`. `stated` are the shift and the scale that were asked for, if known."""
    if kind in KINDS and standard.size:
        if len(_by_size) > _MOST_SIZES:
            _by_size.clear()
        _by_size[standard.size].append(_Draw(kind, _figures(standard), stated))


def note_numpy(name: str, args: Sequence[Any], kwargs: Mapping[str, Any], drawn: Any) -> None:
    """For a call of a function of `np.random`."""
    if name not in _OF_NUMPY:
        return
    kind, names = _OF_NUMPY[name]
    given = {**dict(zip(names, args)), **kwargs}
    first, second = (given.get(each, default) for each, default in zip(names or ("", ""), (0.0, 1.0)))
    if np.ndim(first) == np.ndim(second) == 0:
        shift, scale = float(first), float(second - first if kind == "uniform" else second)
        if scale:
            note(kind, (np.asarray(drawn) - shift) / scale, (shift, scale))


def law_of(value: ndarray) -> Law | None:
    if not value.size or not np.isfinite(value.flat[:_MOST_ENTRIES]).all():
        return None
    own = _figures(value)
    reach = abs(own.mean) + own.spread * max(own.below, own.above)
    rounding = _ROUNDINGS * max(float(np.finfo(value.dtype).eps), 2.0**-23) * reach
    draws = list(_by_size.get(value.size, ()))
    if value.size < FEWEST:
        return next(filter(None, (_as_stated(own, draw, rounding) for draw in reversed(draws))), None)
    if not 0 < rounding < _COARSEST * own.spread:
        return None
    fits = [(_distance(own, draw.figures, sign), sign, draw) for draw in draws for sign in (1, -1)]
    distance, sign, draw = min(fits, key=lambda fit: fit[0], default=(math.inf, 0, None))
    # An initializer's own steps round too: `low + (high - low) * u` does so at the size of its bounds.
    if draw is None or distance > (rounding / own.spread + 2.0**-20 / (draw.figures.spread or 1)):
        return _orthogonal(value)
    scale = sign * own.spread / draw.figures.spread
    return _law(draw.kind, own.mean - scale * draw.figures.mean, scale)


def _figures(values: ndarray) -> _Figures:
    some = np.ravel(values)[:_MOST_ENTRIES].astype(np.float64)
    mean, spread = float(some.mean()), float(some.std())
    some = (some - mean) / (spread or 1)
    return _Figures(mean, spread, -float(some.min()), float(some.max()), float(np.mean(some * some * some)))


def _distance(own: _Figures, drawn: _Figures, sign: int) -> float:
    below, above = (drawn.below, drawn.above)[::sign]
    return max(abs(own.below - below), abs(own.above - above), abs(own.skew - sign * drawn.skew) / 3)


def _as_stated(own: _Figures, draw: _Draw, rounding: float) -> Law | None:
    """One number can only confirm what was stated. Two can also show a further factor, as in `0.1 * randn(2)`."""
    if draw.stated is None:
        return None
    shift, scale = draw.stated
    mean, spread = shift + scale * draw.figures.mean, abs(scale) * draw.figures.spread
    factor = math.copysign(own.spread / spread, own.mean * mean) if spread else 1.0
    allowed = (rounding + 2.0**-21 * abs(factor * scale)) * (1 + abs(mean) / spread if spread else 1)
    if not factor or abs(own.mean - factor * mean) > min(allowed, _COARSEST * abs(factor * scale)):
        return None
    return _law(draw.kind, factor * shift, factor * scale)


def _law(kind: str, shift: float, scale: float) -> Law:
    return Law(kind, shift + scale / 2, abs(scale) / 2) if kind == "uniform" else Law(kind, shift, abs(scale))


def _orthogonal(value: ndarray) -> Law | None:
    """Known by its values alone. A few of its shorter axis's vectors are enough."""
    matrix = value.reshape(-1, value.shape[-1])
    vectors = (matrix if len(matrix) <= matrix.shape[1] else matrix.T)[:8].astype(np.float64)
    products = vectors @ vectors.T
    is_orthogonal = np.abs(products - products[0, 0] * np.eye(len(vectors))).max() < 1e-5 * products[0, 0]
    is_dense = np.count_nonzero(vectors) > vectors.size / 2  # unlike an identity
    return Law(ORTHOGONAL, 0.0, math.sqrt(products[0, 0])) if len(vectors) > 1 and is_orthogonal and is_dense else None
