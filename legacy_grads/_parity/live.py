"""Runs a model spec on two sides, with the same weights and data, and compares the gradients."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Mapping, Sequence

from .._engine.api import require_known
from .._values.files import Path, read_arrays
from .._values.side import DEFAULT_TIMEOUT, Side
from .._worker.client import Worker
from .._worker.opening import ModelSource, open_models
from . import scope
from .comparison import Comparison
from .keras_loader import what_keras_would_do
from .options import Options
from .probes.service import ParityService
from .report import Report
from .sides import LiveSide

_ENTRIES_PER_TENSOR = 2**17


def parity(
    model: Path,
    old: Path | Sequence[str] | None = None,
    new: Path | Sequence[str] | None = None,
    *,
    data: Path | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    new_model: Path | None = None,
    names: Mapping[str, str] | None = None,
    own_weights: bool = False,
    custom_objects: Path | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **arguments: Any,
) -> Report:
    """Compares a model's gradients on two sides, each in a process of its own. Loading a model runs its code.

    Args:
        model: a saved model, "file.py:function" or "module:function".
        old, new: comma-separated words: a stack, a Python's path or a command; "eager" or "graph"; and "keras2" or
            "keras3". They default to "graph" and "eager".
        data: an `.npz`. Without it, `x`, or data from the function, seeded inputs are made.
        rtol, atol: as in `compare`.
        new_model: the new side's spec, where that is a rewrite.
        names: the new side's name for each variable, weight or layer that cannot be paired unaided.
        own_weights: whether the new side keeps its own weights. By default it is given the old side's.
        custom_objects: the "file.py" or module that defines what a saved model needs.
        timeout: the seconds that any one step of a side may take; None for no limit.
        arguments: any of `lg.gradients` that are not functions or Keras objects.
    """
    options = Options.checked(rtol, atol, names, own_weights)
    return run_parity(
        (model, new_model), (old, new), arguments, options, data=data, custom_objects=custom_objects, timeout=timeout
    )


def run_parity(
    models: Sequence[Any],
    written_sides: Sequence[Any],
    arguments: dict[str, Any],
    options: Options,
    *,
    data: Path | None,
    custom_objects: Path | None,
    timeout: float | None,
    verbose: bool = False,
) -> Report:
    require_known(arguments, "parity")
    sides = [Side.parse(default if side is None else side) for side, default in zip(written_sides, ("graph", "eager"))]
    sources = [
        ModelSource.checked(models[0] if model is None else model, custom_objects, side)
        for model, side in zip(models, sides)
    ]
    named = None if data is None else read_arrays(data)
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(Worker(side, service=ParityService, verbose=verbose, timeout=timeout)) for side in sides
        ]
        options.progress("Building the model on both sides")
        delivered = open_models(workers, sources, arguments)
        old = LiveSide(workers[0], arguments, data, named, _ENTRIES_PER_TENSOR)
        given = [source.spec for source in sources]
        comparison = Comparison(
            old, workers[1], options, scope.Models(given[0], given[1], all(map(scope.is_saved, given)))
        )
        report = comparison.report(inherits=sources[0] != sources[1])
        if comparison.observed is None:
            return report
        notes = what_keras_would_do(workers[1], delivered[1], old, comparison.observed, options.progress)
    return dataclasses.replace(report, notes=(*report.notes, *notes))
