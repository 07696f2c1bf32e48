from __future__ import annotations

import os
from typing import Sequence

import click

from .._run.eras import ERA_NAMES
from . import _options


@click.command(
    context_settings={"allow_interspersed_args": False}, short_help="Run an old script unchanged, with its old numbers."
)
@click.option(
    "--from",
    "era",
    default=ERA_NAMES[0],
    show_default=True,
    metavar="ERA",
    help=f"The stack that the code was written for: {', '.join(ERA_NAMES)}.",
)
@click.option(
    "--keras",
    metavar="VERSION",
    help="The standalone Keras that the code was written for, from 2.0.8 to 2.3.1.  [default: 2.2.4]",
)
@click.option("--offline", is_flag=True, help="Do not download an old library that is not in the cache.")
@_options.python2
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is the name of a module.")
@click.option("-c", "is_code", is_flag=True, help="SCRIPT is the code itself.")
@click.argument("script")
@click.argument("arguments", metavar="[ARGS]...", nargs=-1, type=click.UNPROCESSED)
def run(
    era: str,
    keras: str | None,
    offline: bool,
    is_python2: bool | None,
    is_module: bool,
    is_code: bool,
    script: str,
    arguments: Sequence[str],
) -> int:
    """Run an old script unchanged, with the numbers that it gave then. `-` reads it from standard input."""
    from .._run.enable import enable
    from .._run.real_keras.wanted import WantedKeras
    from .._run.script import python2_for, run_command, run_module, run_path

    if is_module and is_code:
        raise click.UsageError("Give -m or -c, not both.")
    enable(era, WantedKeras(keras, may_fetch=not offline))
    file = f"{script.replace('.', os.sep)}.py" if is_module else "" if is_code else script
    python2, note = python2_for(file, is_python2, may_fetch=not offline)
    if note:
        click.echo(f"legacy-grads: {note}", err=True)
    if is_module:
        return run_module(script, arguments)
    return (run_command if is_code else run_path)(script, arguments, python2)
