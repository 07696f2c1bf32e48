"""Compares a gradient with finite differences."""

from __future__ import annotations

import contextlib
import math
import warnings
from typing import Any, Callable, Iterator, NamedTuple

import numpy as np
from numpy import ndarray

from .._compare.checks import tolerance
from .._compare.records.row import Row
from .._compare.report.public import Report
from .._engine import api, sources, streams
from .._engine.arrays import Shaper, chunk_of, rows_of
from .._keras import weights
from .._keras.detect import adapted
from .._values import nest
from .._values.framework_types import Data, Model
from .._values.selectors import as_sources
from ..errors import GradientWarning, RequestError

_RTOL = {"float32": 1e-3, "float64": 1e-6}
_HALVINGS = {"float32": 13, "float64": 24}
_ALL_ENTRIES_UP_TO = 16
_RANDOM_DIRECTIONS = 3
_SAFETY = 3  # the uncertainty of a slope is itself an estimate
_UNRESOLVED_FROM = 0.2  # of the signal


class _Slope(NamedTuple):
    value: float
    uncertainty: float


def check_numerically(model: Model, x: Data, y: Data = None, *, rtol: float | None = None, **arguments: Any) -> Report:
    """Checks the result of `lg.gradients` against finite differences.

    Each weight or input is moved along its gradient's signs, in random directions, and entry by entry if it is small.

    Args:
        model, x, y: as for `lg.gradients`. The data must be arrays.
        rtol: the relative tolerance. By default it is 1e-3 in float32, and 1e-6 in float64.
        **arguments: any others of `lg.gradients`, except `per_example`.

    Returns:
        A `Report`, whose old side is the finite differences.

    Raises:
        lg.Error: if the target is random, the model computes in half precision, or the data comes in batches.

    Examples:
        >>> lg.check_numerically(model, x, y).ok
        True
    """
    tolerance.require_tolerance("rtol", rtol)
    if streams.is_stream(x):
        raise RequestError("Finite differences run the data many times. Pass one batch of it as arrays.")
    if arguments.get("per_example"):
        raise RequestError("Finite differences watch one target, not one for each row. Leave out per_example.")
    analytic = api.gradients(model, x, y, **arguments)
    dtype = tolerance.precision_of(analytic)
    if dtype not in _RTOL:
        raise RequestError(f"{dtype} is too coarse for finite differences. Check a float32 build of the model.")
    with adapted(model) as adapter:
        shaper = Shaper(adapter)
        batch = shaper.batch(x)
        x = chunk_of(batch, shaper.spec(batch), 0, rows_of(batch)).x
        found = {
            source.key: source for source in _movable(sources.resolve(adapter, as_sources(arguments.get("wrt")), x))
        }

    def target(inputs: Data) -> float:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", GradientWarning)  # the first call has given them
            return api.gradients(model, inputs, y, **arguments).target

    if math.isfinite(analytic.target) and not math.isclose(target(x), analytic.target, rel_tol=_RTOL[dtype] / 100):
        raise RequestError(
            "The target is random: two runs give different values. Use training=False, or turn off the sampling."
        )
    scales = {key: tolerance.largest(array) for key, array in analytic.items()}
    rows, notes = [], []
    for key, source in found.items():
        if "integer ids" in analytic.disconnected.get(key, "") and isinstance(source, sources.InputSource):
            notes.append(f"{key} holds ids, and was not checked.")
            continue
        with _moving(model, source, x, target) as (start, target_at):
            is_negligible = scales[key] <= tolerance.RTOL[dtype] * tolerance.layer_scale(key, scales)
            rows.append(
                _row(key, analytic[key], start, target_at, dtype, _RTOL[dtype] if rtol is None else rtol, is_negligible)
            )
    return Report("finite differences", str(analytic.runtime), tuple(rows), notes=tuple(notes))


def _movable(found: list[Any]) -> list[Any]:
    if any(isinstance(source, sources.LayerSource) for source in found):
        raise RequestError(
            "Finite differences can move weights and inputs, not a layer's output. Leave layers out of `wrt`."
        )
    return found


@contextlib.contextmanager
def _moving(
    model: Model, source: Any, x: Data, target: Callable[[Any], float]
) -> Iterator[tuple[ndarray, Callable[[ndarray], float]]]:
    """Gives a source's value, and the target as a function of it."""
    if isinstance(source, sources.InputSource):
        flat = nest.flatten(x)
        at = source.position
        yield flat[at], lambda value: target(nest.pack(x, [*flat[:at], value, *flat[at + 1 :]]))
        return
    with adapted(model) as adapter:
        (start,) = weights.read(weights.session_of(adapter), [source.variable])

        def target_at(value: ndarray) -> float:
            weights.write(weights.session_of(adapter), [source.variable], [value])
            return target(x)

        try:
            yield start, target_at
        finally:
            weights.write(weights.session_of(adapter), [source.variable], [start])


def _directions(gradient: ndarray) -> Iterator[tuple[str, ndarray]]:
    random = np.random.RandomState(0)
    yield "along its signs", np.where(gradient < 0, -1.0, 1.0)
    is_small = gradient.size <= _ALL_ENTRIES_UP_TO
    for _ in range(0 if is_small else _RANDOM_DIRECTIONS):
        yield "in a random direction", random.choice([-1.0, 1.0], gradient.shape)
    for entry in range(gradient.size) if is_small else [int(np.abs(gradient).argmax())]:
        at = np.unravel_index(entry, gradient.shape or (1,))
        yield f"at {list(map(int, at))}", (np.arange(gradient.size) == entry).reshape(gradient.shape).astype(float)


def _row(
    key: str,
    gradient: ndarray,
    start: ndarray,
    target_at: Callable[[ndarray], float],
    dtype: str,
    rtol: float,
    is_negligible: bool,
) -> Row:
    centre = target_at(start)
    if not (np.isfinite(gradient).all() and math.isfinite(centre)):
        return Row(key, "not finite", detail="NaN or infinity in the gradient or the target")
    size = max(float(np.sqrt(np.mean(np.square(start, dtype=np.float64)))), 0.1)
    rows, blur = [], math.inf
    for name, direction in _directions(gradient):
        expected = float(np.sum(gradient * direction, dtype=np.float64))
        scale = max(tolerance.largest(gradient), abs(expected))

        def along(step: float, direction: ndarray = direction) -> float:
            return target_at((start + step * direction).astype(start.dtype))

        slope = _slope(along, centre, 2.0 ** math.floor(math.log2(size) - 2), dtype, rtol * scale / _SAFETY)
        scale = max(scale, abs(slope.value)) or 1.0
        error, allowed = abs(expected - slope.value) / scale, rtol + _SAFETY * slope.uncertainty / scale
        blur = min(blur, allowed - rtol)
        if error > allowed:
            return Row(
                key, "differs", error, allowed, f"{name}: {expected:.6g}, but the target moves by {slope.value:.6g}"
            )
        rows.append(Row(key, "agrees", error, allowed))
    if is_negligible and blur > _UNRESOLVED_FROM:
        return Row(key, "zero", 0.0, rtol, "the target does not move beyond rounding")
    if blur > _UNRESOLVED_FROM and gradient.any():
        return Row(key, "unresolved", rows[0].error, rows[0].allowed, f"the target is too flat or too rough in {dtype}")
    return min(rows, key=lambda row: row.allowed) if gradient.any() else Row(key, "zero", 0.0, rtol)


def _slope(along: Callable[[float], float], centre: float, step: float, dtype: str, good_enough: float) -> _Slope:
    """Central differences over ever shorter steps, extrapolated. The steadiest estimate wins."""
    epsilon = float(np.finfo(dtype).eps)
    best = _Slope(0.0, math.inf)
    slopes, bends, estimates = [], [], []
    for _ in range(_HALVINGS[dtype]):
        ahead, behind = along(step), along(-step)
        slopes.append((ahead - behind) / (2 * step))
        bends.append((ahead + behind - 2 * centre) / (2 * step))
        if len(slopes) > 1:
            estimates.append((4 * slopes[-1] - slopes[-2]) / 3)
        if len(estimates) > 2:
            unsteadiness = max(abs(estimates[-1] - estimates[-2]), abs(estimates[-2] - estimates[-3]) / 2)
            # On a kink the slopes to the left and right stay apart however short the step.
            kink = abs(2 * bends[-1] - bends[-2]) / 2
            uncertainty = unsteadiness + kink + epsilon * abs(centre) / step / 2
            if uncertainty < best.uncertainty:
                best = _Slope(estimates[-1], uncertainty)
            if best.uncertainty <= good_enough or epsilon * abs(centre) / step > best.uncertainty:
                break
        step /= 2
    return best
