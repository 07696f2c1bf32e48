from __future__ import annotations

import contextlib
import sys
from typing import TYPE_CHECKING, Callable

import click

from .._tensorflow.core import release
from .._values.side import KERAS_WORDS, MODES, Side
from .._values.stacks import STACKS
from .._values.table import table
from ..errors import Error
from . import _options

if TYPE_CHECKING:
    from .._worker.client import Worker
    from .._worker.service import Versions

_WHAT_OK_MEANS = (
    "ok: a known gradient came out right from lg.gradients, GradientLogger, legacy_grads.backend and, on Keras 3,\n"
    "legacy_grads.pinned. Keras 3 cannot train in graph mode, so only lg.gradients works there."
)


@click.command(short_help="Show what is installed, and check that it works.")
@_options.verbose
def doctor(verbose: bool) -> int:
    """Show what is installed, and check a known gradient with each Keras, in eager and in graph mode."""
    from .._self_check import SelfCheck
    from .._worker.client import Worker

    with _options.progress(verbose), contextlib.ExitStack() as stack:

        def started(side: Side) -> tuple[Worker, Callable[[], Versions]]:
            worker = stack.enter_context(Worker(side, service=SelfCheck, verbose=verbose))
            return worker, worker.start(SelfCheck.enter, side.mode, side.keras, stack=None)

        default, wait = started(Side())
        found = wait()
        # Starting TensorFlow is slow, so the default worker serves as its own side, and says which Keras is absent.
        own = Side(found.mode, "keras3" if release(found.keras) >= (3,) else "keras2")
        absent = default.ask(SelfCheck.absent_keras)
        sides = [Side(mode, keras) for keras in KERAS_WORDS for mode in MODES]
        workers = {
            side: (default, lambda: found) if side == own else started(side)
            for side in sides
            if side.keras not in absent
        }
        results = {
            side: _checked(*workers[side]) if side in workers else ("", absent[str(side.keras)]) for side in sides
        }
    working = [side for side, (version, _) in results.items() if version]
    has_faults = any(results[side][1] != "ok" for side in working)
    rows = [(str(side), *result) for side, result in results.items()]
    click.echo(f"Python {found.python} at {sys.executable}")
    click.echo(f"TensorFlow {found.tensorflow}, Keras {found.keras}, {found.mode} mode by default")
    click.echo(f"Stack: {_stack_name(found, working)}\n")
    click.echo(table(("side", "Keras", "result"), rows))
    click.echo(f"\n{_WHAT_OK_MEANS}")
    return 1 if has_faults or not working else 0


def _checked(worker: Worker, wait_until_started: Callable[[], Versions]) -> tuple[str, str]:
    """The version of Keras, if the side runs, and the result."""
    from .._self_check import SelfCheck

    try:
        wait_until_started()
        version, faults = worker.ask(SelfCheck.check)
    except Error as error:
        return "", str(error).replace(f"On the side {worker.side}: ", "")
    return version, "; ".join(faults) or "ok"


def _stack_name(found: Versions, working: list[Side]) -> str:
    version = release(found.tensorflow)
    for stack in STACKS:
        if stack.version is not None and release(stack.version) == version:
            return stack.name
    if version >= (2, 16):
        return "latest-keras2" if any(side.keras == "keras2" for side in working) else "latest"
    return "none that has a name"
