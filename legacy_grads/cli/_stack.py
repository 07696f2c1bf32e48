from __future__ import annotations

import contextlib
import os
import signal
from typing import TYPE_CHECKING, Iterator

import click

from .._values.side import python_in
from .._values.stacks import STACKS
from .._values.table import table

if TYPE_CHECKING:
    from .._worker.building import Progress


@click.group()
def stack() -> None:
    """Build, list and remove the environments that a side can name."""


@stack.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--python", metavar="PATH", help="The Python to build from.  [default: one that is found]")
def create(names: tuple[str, ...], python: str | None) -> None:
    """Build a stack, such as tf1.15, in your cache."""
    from .._worker import building, environments

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill cleans up as Ctrl-C does
    for each in list(map(environments.stack_named, names)):
        with _display() as progress:
            is_new = building.create(each.name, python, progress)
        path = python_in(environments.folder_of(each.name))
        click.echo(f"{each.name} is ready{'' if is_new else ' already'}: {path}")


@stack.command("list")
def list_stacks() -> None:
    """Show each stack, and whether it is ready."""
    from .._worker import environments

    rows = []
    for each in STACKS:
        version, folder = environments.built_tensorflow(each.name), environments.folder_of(each.name)
        if version:
            state = "ready"
        elif os.path.isdir(folder):
            state = "incomplete"
        else:
            state = "this Python" if environments.is_this_python(each.name) else "not built"
        rows.append((each.name, each.python, state, version or "", python_in(folder) if version else ""))
    click.echo(table(("stack", "Python", "state", "TensorFlow", "path"), rows))


@stack.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def remove(names: tuple[str, ...]) -> None:
    """Delete a stack from your cache."""
    from .._worker import building, environments

    for each in list(map(environments.stack_named, names)):
        with _display() as progress:
            existed = building.remove(each.name, progress)
        click.echo(f"{each.name} is removed." if existed else f"{each.name} was not built.")


@contextlib.contextmanager
def _display() -> Iterator[Progress]:
    """A line for each step, and on a terminal also the time and the step's last output."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.SpinnerColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:
        task = display.add_task("")

        def show(step: str, line: str) -> None:
            if not line:
                console.print(step, markup=False, highlight=False, soft_wrap=True)
            display.update(task, description=line[: max(console.width - 12, 0)])

        yield show
