from __future__ import annotations

from typing import Any

import click

from .._values.side import Side
from . import _options


@click.command(short_help="Print the gradients of a model.")
@click.argument("model")
@_options.side
@click.option("--out", metavar="F.npz", help="Save the gradients to this file, which lg.load opens.")
@_options.data
@_options.request
@_options.worker
def gradients(
    model: str,
    side: str,
    out: str | None,
    data: str | None,
    arguments: dict[str, Any],
    custom_objects: str | None,
    weights: str | None,
    timeout: float | None,
    verbose: bool,
) -> None:
    """Print the gradients of a model's loss or output with respect to its weights, inputs or layers.

    MODEL is a saved Keras model; a TF 1 checkpoint, SavedModel or frozen graph; or a function that builds a model,
    written as file.py:function or module:function.
    """
    from .._values.data_files import read_data
    from .._values.files import require_writable
    from .._worker.client import Worker
    from .._worker.opening import ModelSource, open_models
    from .._worker.service import Service
    from .._worker.subjects import Subject

    if out is not None:
        require_writable(out, model, data, custom_objects, weights)
    parsed = Side.parse(side)
    source = ModelSource.checked(model, custom_objects, parsed, weights)
    named = None if data is None else read_data(data)
    with _options.progress(verbose) as progress, Worker(parsed, verbose=verbose, timeout=timeout) as worker:
        open_models([worker], [source], arguments)
        notes = worker.ask(Subject.choose_data, named)
        progress("Taking the gradients")
        result = worker.ask(Service.call, arguments={}, is_stream=False)
    result.notes += tuple(notes)
    if out is not None:
        result.save(out)
    click.echo(result)
