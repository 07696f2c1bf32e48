"""Knows whether the program has started threads or processes of its own, such as samplers of batches."""

from __future__ import annotations

import multiprocessing.process
import threading
from typing import Any

from .._values import patching
from .._values.framework_types import Function
from . import callers

_IN_BETWEEN = ("threading", "multiprocessing", "concurrent", __name__, patching.__name__)
started: set[str] = set()  # the lines that did


def install() -> None:
    patching.wrap(threading.Thread, "start", _start)
    patching.wrap(multiprocessing.process.BaseProcess, "start", _start)


def is_reading_ahead() -> bool:
    """Whether this is a thread of a library's, which prepares batches at a pace of its own."""
    return not started and threading.current_thread() is not threading.main_thread()


def is_a_librarys_thread() -> bool:
    """Whether this thread runs none of the program's code, as a queue runner's does not."""
    paths = (frame.f_code.co_filename for frame in callers.frames())
    return threading.current_thread() is not threading.main_thread() and not any(map(callers.is_the_programs, paths))


def _start(original: Function, worker: Any) -> None:
    starter = next((each for each in callers.frames() if not callers.module_of(each).startswith(_IN_BETWEEN)), None)
    if starter is not None and callers.is_the_programs(starter.f_code.co_filename):
        started.add(callers.program_line())
    original(worker)
