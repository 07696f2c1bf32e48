"""Runs a model spec on two sides, with the same weights and data, and compares the gradients."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Sequence

from .._compare.one_gradient import Comparison
from .._compare.options import Options
from .._compare.report.public import Report
from .._values.data_files import read_data
from .._values.files import Path
from .._values.side import Side
from .._worker.opening import ModelSource, open_models
from .keras_loader import what_keras_would_do
from .model_sides import RunningNewModel, RunningOldModel, models_named
from .pool import Pool


def run_parity(
    models: Sequence[Any],
    sides: Sequence[Side],
    arguments: dict[str, Any],
    options: Options,
    *,
    data: Path | None,
    custom_objects: Path | None,
    weights: Sequence[Path | None] = (None, None),
    timeout: float | None,
    verbose: bool = False,
    pool: Pool | None = None,
) -> Report:
    sources = [
        ModelSource.checked(models[0] if model is None else model, custom_objects, side, its_weights)
        for model, side, its_weights in zip(models, sides, weights)
    ]
    named = None if data is None else read_data(data)
    with contextlib.ExitStack() as stack:
        pool = pool or stack.enter_context(Pool())
        workers = [stack.enter_context(pool.worker(side, verbose=verbose, timeout=timeout)) for side in sides]
        options.progress("Building the model on both sides")
        delivered = open_models(workers, sources, arguments)
        old = RunningOldModel(workers[0], arguments, data, named)
        comparison = Comparison(
            old, RunningNewModel(workers[1]), options, models_named(sources[0].spec, sources[1].spec)
        )
        report = comparison.report(inherits=sources[0] != sources[1])
        if comparison.observed is None:
            return report
        notes = what_keras_would_do(workers[1], delivered[1], old, comparison.observed, options.progress)
    return dataclasses.replace(report, notes=(*report.notes, *notes))
