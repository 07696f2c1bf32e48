"""The first code that a worker runs. It arrives over standard input with the package's source.

So the worker's Python needs nothing of ours installed, and shares neither files nor packages with the caller.
Only the standard library may be imported here.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.abc
import importlib.util
import os
import select
import shutil
import signal
import sys
import tempfile
from typing import Any, Mapping, NoReturn

_PR_SET_PDEATHSIG = 1


def main(sources: Mapping[str, tuple[str, str]], data: Mapping[str, str]) -> None:
    """`sources` has each module's file name and text, and `data` the text of other files, by their names."""
    folder = os.path.join(tempfile.gettempdir(), "legacy-grads-" + os.urandom(8).hex())
    if hasattr(os, "fork"):
        _fork_under_supervision(folder)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever the model prints or reads, from C too, stays off the protocol's two pipes.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if importlib.util.find_spec("numpy") is None:
        sys.exit("This Python has neither NumPy nor TensorFlow. Install them with: pip install tensorflow")
    sys.meta_path.insert(0, _SentModules(sources, data))
    importlib.import_module("legacy_grads._worker.server").serve(requests, replies, folder)


def _fork_under_supervision(folder: str) -> None:
    """Returns in the child. A thread could not end a worker that hangs in C, holding the interpreter's lock."""
    worker = os.fork()
    with contextlib.suppress(OSError):
        os.setpgid(worker, worker)  # out of reach of Ctrl-C, and in one group with whatever the model starts
    if worker:
        _supervise(worker, folder)
    with contextlib.suppress(ImportError, OSError, AttributeError):  # on Linux, it also dies with its supervisor
        importlib.import_module("ctypes").CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def _supervise(worker: int, folder: str) -> NoReturn:
    """Kills the worker's group when the caller's pipe closes, and exits as the worker did."""

    def kill(*unused: Any) -> None:
        with contextlib.suppress(OSError):
            os.killpg(worker, signal.SIGKILL)

    os.close(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, kill)
    hang_up = select.poll()
    hang_up.register(0, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    ended = status = 0
    while not ended:
        is_alone = bool(hang_up.poll(100))
        if is_alone:
            kill()
        ended, status = os.waitpid(worker, 0 if is_alone else os.WNOHANG)
    kill()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


class _SentModules(importlib.abc.MetaPathFinder, importlib.abc.ExecutionLoader):
    def __init__(self, sources: Mapping[str, tuple[str, str]], data: Mapping[str, str]) -> None:
        self._sources = sources
        self._data = data

    def get_data(self, path: str) -> bytes:
        return self._data[path].encode()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return importlib.util.spec_from_loader(name, self) if name in self._sources else None

    def get_filename(self, name: str) -> str:
        return self._sources[name][0]

    def get_source(self, name: str) -> str:
        return self._sources[name][1]

    def is_package(self, name: str) -> bool:
        return self.get_filename(name).endswith("__init__.py")
