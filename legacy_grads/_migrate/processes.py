"""Shares the work on many files out among the cores."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Sequence

_BYTES_WORTH_PROCESSES, _MOST_PROCESSES = 200_000, 8


@contextlib.contextmanager
def mapper_for(paths: Sequence[Path]) -> Iterator[Callable[..., Iterable[Any]]]:
    """Gives a `map`. The mapped function must collect its garbage: looking for it takes a third of the time."""
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(paths))
    if processes > 1 and sum(map(os.path.getsize, filter(os.path.isfile, paths))) >= _BYTES_WORTH_PROCESSES:
        with ProcessPoolExecutor(processes, initializer=_start_process) as pool:
            yield lambda *work: pool.map(*work, chunksize=1 + len(paths) // 200)
        return
    with collector_paused():
        yield map


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A tree has no garbage while it is in use."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _start_process() -> None:
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C prints a traceback for each process
