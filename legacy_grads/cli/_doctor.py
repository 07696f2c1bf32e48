from __future__ import annotations

import contextlib
import sys
from typing import Any

import click

from .._compat.tensorflow import release
from .._values.side import KERAS_WORDS, MODES, Side
from .._values.stacks import STACKS
from .._values.table import table
from .._worker.client import Worker
from ..errors import Error
from . import _options


@click.command()
@_options.verbose
def doctor(verbose: bool) -> int:
    """Show what is installed, and check a known gradient on each side."""
    rows, working, wrong = [], [], False
    with _options.progress(verbose), contextlib.ExitStack() as stack:
        default = stack.enter_context(Worker(Side(), verbose=verbose))
        default.send("enter", mode=None, keras=None, stack=None)
        sides = [Side(mode, keras) for keras in KERAS_WORDS for mode in MODES]
        workers = [stack.enter_context(Worker(side, verbose=verbose)) for side in sides]
        for worker in workers:
            worker.send("enter", mode=worker.side.mode, keras=worker.side.keras, stack=None)
        found = default.receive()
        for worker in workers:
            try:
                worker.receive()
                version, is_right = worker.ask("self_check")
            except Error as error:
                rows.append((str(worker.side), "", str(error).partition(": ")[2]))
                continue
            working.append(worker.side)
            wrong |= not is_right
            rows.append((str(worker.side), version, "ok" if is_right else "WRONG GRADIENT"))
    click.echo(f"Python {found['python']} at {sys.executable}")
    click.echo(f"TensorFlow {found['tensorflow']}, Keras {found['keras']}, {found['mode']} mode by default")
    click.echo(f"Stack: {_stack_name(found, working)}\n")
    click.echo(table(("side", "Keras", "result"), rows))
    return 1 if wrong or not working else 0


def _stack_name(found: dict[str, Any], working: list[Side]) -> str:
    version = release(found["tensorflow"])
    for stack in STACKS:
        if stack.tensorflow is not None and release(stack.tensorflow) == version:
            return stack.name
    if version >= (2, 16):
        return "latest-keras2" if any(side.keras == "keras2" for side in working) else "latest"
    return "none of the tested ones"
