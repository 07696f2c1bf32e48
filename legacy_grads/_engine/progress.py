"""A progress bar on standard error, for work that takes long on a terminal."""

from __future__ import annotations

import contextlib
import sys
import time
from typing import Any, Callable

_QUIET_SECONDS = 1.0
_SECONDS_APART = 0.1


class ProgressBar:
    def __init__(self) -> None:
        self._display: Any = None

    def show(self, done: float, total: float | None, unit: str) -> None:
        if self._display is None:
            if not (sys.stderr and sys.stderr.isatty()):
                return
            self._start(is_measured=total is not None)
        count = f"{int(done)}/{'?' if total is None else int(total)} {unit}"
        self._display.update(self._task, completed=done if total else 0, total=total, count=count)
        self._display.refresh()

    def _start(self, *, is_measured: bool) -> None:
        from rich import progress  # late: a worker has no rich, and sends its progress to its caller
        from rich.console import Console

        columns = ("Gradients", progress.BarColumn(), "{task.fields[count]}")
        self._display = progress.Progress(
            *columns,
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._display.add_task("", start=is_measured, count="")  # one that is not started pulses
        self._display.start()

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
            self._display = None


make_bar: Callable[[], ProgressBar] = ProgressBar  # a worker puts its own here


class Progress(contextlib.AbstractContextManager):  # type: ignore[type-arg]
    """The clock starts at the first report, so the time that tracing takes shows no bar."""

    def __init__(self) -> None:
        self._bar = make_bar()
        self._due: float | None = None

    def report(self, done: float, total: float | None, unit: str) -> None:
        now = time.monotonic()
        if self._due is None:
            self._due = now + _QUIET_SECONDS
        if now >= self._due:
            self._due = now + _SECONDS_APART
            self._bar.show(done, total, unit)

    def __exit__(self, *exception: object) -> None:
        self._bar.close()
