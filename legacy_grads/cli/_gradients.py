from __future__ import annotations

from typing import Any

import click

from .._values.files import read_arrays
from .._values.side import Side
from .._worker import specs
from .._worker.client import Worker, open_model
from . import _options


@click.command()
@_options.request
@click.option("--on", "side", default="", metavar="SIDE", help="eager or graph, and keras2 or keras3.")
@click.option("--out", metavar="F.npz", help="Save the gradients, for lg.load.")
def gradients(model: str, data: str | None, side: str, out: str | None, verbose: bool, **request: Any) -> None:
    """Print the gradients of MODEL: a saved model, file.py:function or module:function."""
    specs.check(model)
    arguments = _options.arguments_from(**request)
    named = None if data is None else read_arrays(data)
    with _options.progress(verbose) as progress, Worker(Side.parse(side), verbose=verbose) as worker:
        open_model([worker], model, arguments, deterministic=False)
        notes = worker.ask("choose_data", named=named)
        progress("Taking the gradients")
        result = worker.ask("gradients")
    result.notes += tuple(notes)
    if out is not None:
        result.save(out)
    click.echo(result)
