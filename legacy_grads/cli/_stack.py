from __future__ import annotations

import contextlib
import os
import signal
from typing import TYPE_CHECKING, Iterator, Sequence

import click

from .._values import old_keras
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
    """Build a stack such as tf1.15, or download an old Keras such as keras2.2.4, into your cache."""
    from .._run.real_keras import cache
    from .._worker import building, environments

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a kill cleans up as Ctrl-C does
    for name, keras in _checked(names):
        path = environments.folder_of(name)
        if keras:
            is_new = not cache.is_ready(keras)
            if is_new:
                cache.fetch(keras)
        else:
            with _display() as progress:
                is_new = building.create(name, python, progress)
            path = python_in(path)
        click.echo(f"{name} is ready{'' if is_new else ' already'}: {path}")


@stack.command("list")
def list_stacks() -> None:
    """Show each stack, and whether it is ready."""
    from .._run.real_keras import cache
    from .._worker import environments

    rows = []
    for each in EVERY_STACK.values():
        version, folder = environments.built_version(each.name), environments.folder_of(each.name)
        if version:
            state = "ready"
        elif os.path.isdir(folder):
            state = "incomplete"
        else:
            state = "this Python" if environments.is_this_python(each.name) else "not built"
        rows.append((each.name, each.python, state, version or "", python_in(folder) if version else ""))
    for name, keras in zip(old_keras.NAMES, old_keras.VERSIONS):
        if cache.is_ready(keras):
            rows.append((name, "any", "ready", "", cache.folder_for(keras)))
        elif keras == old_keras.DEFAULT:
            rows.append((name, "any", "not built", "", ""))
    click.echo(table(("stack", "Python", "state", "version", "path"), rows))


@stack.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def remove(names: tuple[str, ...]) -> None:
    """Delete a stack from your cache."""
    from .._run.real_keras import cache
    from .._worker import building

    for name, keras in _checked(names):
        with _display() as progress:
            existed = cache.remove(keras) if keras else building.remove(name, progress)
        click.echo(f"{name} is removed." if existed else f"{name} was not built.")


def _checked(names: Sequence[str]) -> list[tuple[str, str | None]]:
    """Each name, with the version if it is an old Keras."""
    from .._worker import environments

    for name in names:
        if name.startswith("keras"):
            old_keras.check(name[len("keras") :])
        else:
            environments.stack_named(name)
    return [(name, old_keras.version_named(name)) for name in names]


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
