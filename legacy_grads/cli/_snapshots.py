from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from . import _options

if TYPE_CHECKING:
    from .._training.api import Training


@click.command()
@click.argument("model")
@click.argument("snapshot")
@_options.steps
@_options.side
@_options.data
@_options.request
@_options.worker
def record(
    model: str, snapshot: str, side: str, data: str | None, arguments: dict[str, Any], steps: Training, **worker: Any
) -> None:
    """Write the training of a program, or the weights, data and gradients of a model, to SNAPSHOT, an .npz."""
    from .._parity.options import Options
    from .._parity.record_and_verify import WorkerOptions
    from .._proof import run_record

    with _options.progress(worker["verbose"]) as progress:
        place = WorkerOptions(side, **worker)
        recorded = run_record(model, snapshot, place, arguments, data, steps, Options(progress=progress))
    click.echo(f"{recorded}\nRecorded in {snapshot}.")


@click.command()
@click.argument("model")
@click.argument("snapshot")
@_options.steps
@_options.side
@_options.request
@_options.comparison
@_options.worker
def verify(
    model: str,
    snapshot: str,
    side: str,
    arguments: dict[str, Any],
    reporting: _options.ReportOptions,
    steps: Training,
    **worker: Any,
) -> int:
    """Compare MODEL, a program or a model, with SNAPSHOT. The old stack is not needed."""
    from .._parity.record_and_verify import WorkerOptions
    from .._proof import run_verify

    with _options.progress(worker["verbose"]) as progress:
        options = reporting.options._replace(progress=progress)
        report = run_verify(model, snapshot, WorkerOptions(side, **worker), arguments, steps, options)
    return reporting.show(report)
