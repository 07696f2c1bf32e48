from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from . import _options

if TYPE_CHECKING:
    from .._training.api import Training


@click.command()
@click.argument("model")
@_options.steps
@click.option("--old", metavar="SIDE", help=f"{_options.SIDE_HELP}  [default: graph]")
@click.option("--new", metavar="SIDE", help="The other side.  [default: eager]")
@click.option("--new-model", metavar="MODEL", help="The new side's model, where that is a rewrite.")
@_options.data
@_options.request
@_options.comparison
@_options.worker
def parity(
    model: str,
    old: str | None,
    new: str | None,
    new_model: str | None,
    data: str | None,
    arguments: dict[str, Any],
    reporting: _options.ReportOptions,
    steps: Training,
    **worker: Any,
) -> int:
    """Compare the training of a program, or the gradients of a model, on two sides.

    MODEL is a program, train.py, whose ARGS follow `--`; or a saved model, file.py:function or module:function.
    """
    from .._parity.record_and_verify import WorkerOptions
    from .._proof import run_parity

    with _options.progress(worker["verbose"]) as progress:
        options = reporting.options._replace(progress=progress)
        places = [WorkerOptions(side, **worker) for side in (old, new)]
        report = run_parity((model, new_model), places, arguments, data, steps, options)
    return reporting.show(report)
