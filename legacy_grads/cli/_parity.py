from __future__ import annotations

from typing import Any

import click

from . import _options


@click.command()
@click.argument("model")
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
    **worker: Any,
) -> int:
    """Compare the gradients of MODEL on two sides, with the same weights and data."""
    from .._parity.live import run_parity

    with _options.progress(worker["verbose"]) as progress:
        options = reporting.options._replace(progress=progress)
        report = run_parity((model, new_model), (old, new), arguments, options, data=data, **worker)
    return reporting.show(report)
