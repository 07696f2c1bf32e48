from __future__ import annotations

from typing import Any

import click

from .._parity.sides import run_parity
from . import _options


@click.command()
@_options.request
@click.option("--old", metavar="SIDE", help="eager or graph, and keras2 or keras3.  [default: graph]")
@click.option("--new", metavar="SIDE", help="The other side.  [default: eager]")
@click.option("--rtol", type=float, help="Allowed error, as a share of each tensor's largest entry.")
@click.option("--atol", type=float, help="Allowed absolute error.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
def parity(
    model: str,
    data: str | None,
    old: str | None,
    new: str | None,
    rtol: float | None,
    atol: float | None,
    as_json: bool,
    verbose: bool,
    **request: Any,
) -> int:
    """Compare the gradients of MODEL on two sides, with the same weights and data."""
    arguments = _options.arguments_from(**request)
    with _options.progress(verbose) as progress:
        report = run_parity(model, old, new, data, rtol, atol, arguments, verbose=verbose, progress=progress)
    click.echo(report.to_json() if as_json else report)
    return 0 if report.ok else 1
