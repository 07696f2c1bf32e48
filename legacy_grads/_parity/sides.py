"""Runs one model spec on two sides, with the same weights and data, and compares the gradients."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from typing import Any, Callable, Mapping, Sequence

from numpy import ndarray

from .._engine.evaluate import SOFTMAX_NOTE
from .._values import names
from .._values.files import Path, read_arrays
from .._values.gradients import Gradients
from .._values.selectors import Output
from .._values.side import Side
from .._worker import specs
from .._worker.client import Worker, ask_all, open_model
from ..errors import ModelError, RequestError
from . import tolerance
from .compare import compare
from .nearby import may_be_rounding, without_rounding
from .report import Report


def parity(
    model: Path,
    old: str | None = None,
    new: str | None = None,
    *,
    data: Path | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    **arguments: Any,
) -> Report:
    """Compares a model's gradients on two sides, each in a process of its own.

    Args:
        model: a saved model, "file.py:function" or "module:function".
        old, new: comma-separated words: "eager" or "graph", and "keras2" or "keras3".
            They default to "graph" and "eager".
        data: an `.npz`. Without it, `x`, or data from the function, seeded inputs are made.
        rtol, atol: as in `compare`.
        arguments: any of `lg.gradients` that are not functions or Keras objects.
    """
    return run_parity(model, old, new, data, rtol, atol, arguments)


def run_parity(
    model: Path,
    old: str | None,
    new: str | None,
    data: Path | None,
    rtol: float | None,
    atol: float | None,
    arguments: dict[str, Any],
    *,
    verbose: bool = False,
    progress: Callable[[str], None] = lambda step: None,
) -> Report:
    spec = _checked(model, arguments)
    tolerance.require_tolerance("rtol", rtol)
    tolerance.require_tolerance("atol", atol)
    sides = Side.parse("graph" if old is None else old), Side.parse("eager" if new is None else new)
    named = None if data is None else read_arrays(data)
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(Worker(side, verbose=verbose)) for side in sides]
        first = workers[0]
        progress("Building the model on both sides")
        open_model(workers, spec, arguments, deterministic=True)
        notes = first.ask("choose_data", named=named)
        shared = first.ask("data")
        ask_all(workers, "set_data", **shared)
        values, others = ask_all(workers, "weights")
        partners = _paired_weights(values, others)
        progress("Taking the gradients")
        results = _gradients_at(workers, values, partners)
        if SOFTMAX_NOTE in results[0].notes and not isinstance(arguments.get("of"), Output):
            results = ask_all(workers, "gradients", of=Output(0))
            notes.append("The output is a softmax, which sums to a constant, so the score of class 0 was compared.")
        report = compare(results[0], results[1], rtol, atol)
        if rtol is None and atol is None and may_be_rounding(report):
            progress("Trying nearby weights, to tell rounding from a fault")

            def results_at(moved: Mapping[str, ndarray], batches: list[Any]) -> list[Gradients]:
                ask_all(workers, "set_data", **{**shared, "batches": batches})
                return _gradients_at(workers, moved, partners)

            report = without_rounding(report, results, values, shared["batches"], results_at)
        notes += [*first.ask("notes"), *results[0].notes]
        notes += [f"{key} is disconnected: {reason}." for key, reason in results[0].disconnected.items()]
    return dataclasses.replace(report, notes=(*notes, *report.notes))


def _checked(model: Any, arguments: Mapping[str, Any]) -> str:
    if not isinstance(model, (str, os.PathLike)):
        raise RequestError(
            f"parity builds the model in two other processes, so it cannot take a {type(model).__name__}. "
            'Name a saved model, or the function that builds it: "file.py:function".'
        )
    for key in arguments:
        if key not in specs.ARGUMENTS:
            raise RequestError(f"parity takes no argument {key!r}.{names.nearest(key, specs.ARGUMENTS)}")
    specs.check(os.fspath(model))
    return os.fspath(model)


def _paired_weights(old: Mapping[str, ndarray], new: Mapping[str, ndarray]) -> dict[str, str]:
    partners = names.pair(list(old), list(new))
    alone = [key for key in old if key not in partners] + [key for key in new if key not in partners.values()]
    fix = "Build the same layers, with the same settings and names, on both sides."
    if alone:
        raise ModelError(f"The weights {names.listed(alone)} exist on one side only. {fix}")
    for key, other in partners.items():
        if old[key].shape != new[other].shape:
            raise ModelError(
                f"The weight {key!r} has shape {old[key].shape} on one side and {new[other].shape} on the other. {fix}"
            )
    return partners


def _gradients_at(
    workers: Sequence[Worker], values: Mapping[str, ndarray], partners: Mapping[str, str]
) -> list[Gradients]:
    workers[0].ask("set_weights", values=values)
    workers[1].ask("set_weights", values={partners[key]: value for key, value in values.items()})
    return ask_all(workers, "gradients")
