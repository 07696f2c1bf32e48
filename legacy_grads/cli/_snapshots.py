from __future__ import annotations

from typing import Any

import click

from . import _options


@click.command()
@click.argument("model")
@click.argument("snapshot")
@_options.side
@_options.data
@_options.request
@_options.worker
def record(model: str, snapshot: str, side: str, data: str | None, arguments: dict[str, Any], **worker: Any) -> None:
    """Write the weights, data and gradients of MODEL to SNAPSHOT, an .npz."""
    from .._parity.record_and_verify import WorkerOptions, run_record

    with _options.progress(worker["verbose"]) as progress:
        progress("Recording")
        gradients = run_record(model, snapshot, arguments, data, WorkerOptions(side, **worker))
    click.echo(f"{gradients}\nRecorded in {snapshot}.")


@click.command()
@click.argument("model")
@click.argument("snapshot")
@_options.side
@_options.request
@_options.comparison
@_options.worker
def verify(
    model: str, snapshot: str, side: str, arguments: dict[str, Any], reporting: _options.ReportOptions, **worker: Any
) -> int:
    """Compare the gradients of MODEL with those in SNAPSHOT. The old stack is not needed."""
    from .._parity.record_and_verify import WorkerOptions, run_verify

    with _options.progress(worker["verbose"]) as progress:
        options = reporting.options._replace(progress=progress)
        report = run_verify(model, snapshot, arguments, options, WorkerOptions(side, **worker))
    return reporting.show(report)
