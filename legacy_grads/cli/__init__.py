"""The `legacy-grads` command. Exit status: 0 agrees or clean, 1 differs, 2 could not run.

A command imports what it needs when it runs, so that `--help` loads not even NumPy.
"""

from __future__ import annotations

import io
import sys
from typing import NoReturn, Sequence

import click

from .. import __version__
from ..errors import Error
from . import _failures
from ._doctor import doctor
from ._gradients import gradients
from ._migration import migrate, scan
from ._parity import parity
from ._run import run
from ._snapshots import record, verify
from ._stack import stack

__all__ = ["main"]


@click.group(
    cls=_failures.Group,
    commands={each.name: each for each in (gradients, parity, record, verify, run, scan, migrate, stack, doctor)},
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
@click.pass_context
def _command(context: click.Context) -> None:
    """Gradients on every TensorFlow from 1.15 to today, and proof that two of them agree."""
    # A name may hold characters that the output's encoding lacks. A script gets the stream as Python made it.
    if context.invoked_subcommand != "run" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        status = _command.main(arguments, prog_name="legacy-grads", standalone_mode=False)
    except (Error, click.ClickException) as error:
        _failures.show(error)
        status = 2
    except click.Abort:
        status = 130
    sys.exit(status or 0)
