from __future__ import annotations

import contextlib
import os
import signal
from typing import TYPE_CHECKING, Iterator, Sequence

import click

from .._values import old_keras
from .._values.cache import folder_of
from .._values.downloads import DOWNLOADS
from .._values.side import python_in
from .._values.stacks import EVERY_STACK
from .._values.table import table

if TYPE_CHECKING:
    from .._worker.building import Progress


@click.group()
def stack() -> None:
    """Build, list and remove environments, such as tf1.15."""


@stack.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--python", metavar="PATH", help="The Python to build from.  [default: one that is found]")
def create(names: tuple[str, ...], python: str | None) -> None:
    """Build a stack such as tf1.15, or download an old library such as keras2.2.4 or contrib, into your cache."""
    from .._run import cache
    from .._worker import building

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill cleans up as Ctrl-C does
    for name in _checked(names):
        path = folder_of(name)
        if name in DOWNLOADS:
            is_new = not cache.is_ready(name)
            if is_new:
                cache.fetch(name)
        else:
            with _display() as progress:
                is_new = building.create(name, python, progress)
            path = python_in(path)
        click.echo(f"{name} is ready{'' if is_new else ' already'}: {path}")


@stack.command("list")
def list_stacks() -> None:
    """Show each stack, and whether it is ready."""
    from .._run import cache
    from .._worker import environments

    rows = []
    for each in EVERY_STACK.values():
        version, folder = environments.built_version(each.name), folder_of(each.name)
        if version:
            state = "ready"
        elif os.path.isdir(folder):
            state = "incomplete"
        else:
            state = "this Python" if environments.is_this_python(each.name) else "not built"
        rows.append((each.name, each.python, state, version or "", python_in(folder) if version else ""))
    for name in DOWNLOADS:
        if cache.is_ready(name):
            rows.append((name, "any", "ready", "", folder_of(name)))
        elif name in (f"keras{old_keras.DEFAULT}", "contrib", "python2"):
            rows.append((name, "any", "not built", "", ""))
    click.echo(table(("stack", "Python", "state", "version", "path"), rows))


@stack.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def remove(names: tuple[str, ...]) -> None:
    """Delete a stack from your cache."""
    from .._run import cache
    from .._worker import building

    for name in _checked(names):
        with _display() as progress:
            existed = cache.remove(name) if name in DOWNLOADS else building.remove(name, progress)
        click.echo(f"{name} is removed." if existed else f"{name} was not built.")


def _checked(names: Sequence[str]) -> Sequence[str]:
    from .._worker import environments

    for name in names:
        if name.startswith("keras"):
            old_keras.check(name[len("keras") :])
        elif name not in DOWNLOADS:
            environments.stack_named(name)
    return names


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
