"""Starts a worker and talks to it."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
from typing import Any, Sequence

from .. import errors
from .._values.side import Side
from . import protocol

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# Loads this package alone, so that another interpreter needs nothing installed and sees none of our packages.
_BOOT = """\
import importlib.util, os, sys
sys.path[:] = filter(None, sys.path)
spec = importlib.util.spec_from_file_location("legacy_grads", os.path.join(sys.argv.pop(), "__init__.py"))
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
importlib.import_module("legacy_grads._worker.server").serve()
"""
_LOG_TAIL_BYTES = 1500


class Worker:
    """`send` and `receive` are apart, so that two workers can work at the same time."""

    def __init__(self, side: Side, *, verbose: bool = False, python: Sequence[str] = (sys.executable,)) -> None:
        self.side = side
        self._log = None if verbose else tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [*python, "-u", "-c", _BOOT, _PACKAGE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
        )

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.wait()
        for stream in (self._process.stdin, self._process.stdout, self._log):
            with contextlib.suppress(OSError):
                if stream is not None:
                    stream.close()

    def ask(self, name: str, **arguments: Any) -> Any:
        self.send(name, **arguments)
        return self.receive()

    def send(self, name: str, **arguments: Any) -> None:
        assert self._process.stdin is not None
        try:
            protocol.send(self._process.stdin, (name, arguments))
        except OSError:
            raise self._ended() from None

    def receive(self) -> Any:
        assert self._process.stdout is not None
        try:
            reply = protocol.receive(self._process.stdout)
        except EOFError:
            raise self._ended() from None
        if "error" in reply:
            where = f"On the side {self.side}: " if any(self.side) else ""
            raise getattr(errors, reply["error"], errors.Error)(where + reply["message"])
        return reply["result"]

    def _ended(self) -> errors.WorkerError:
        status = self._process.wait()
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        tail = ""
        if self._log is not None:
            self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            tail = " Its log ends:\n" + self._log.read().decode(errors="replace").strip()
        return errors.WorkerError(
            f"The worker for the side {self.side} {how}. Check that the model runs there, and has memory enough.{tail}"
        )


def ask_all(workers: Sequence[Worker], name: str, **arguments: Any) -> list[Any]:
    for worker in workers:
        worker.send(name, **arguments)
    return [worker.receive() for worker in workers]


def open_model(workers: Sequence[Worker], spec: str, arguments: dict[str, Any], *, deterministic: bool) -> None:
    for worker in workers:
        worker.send("enter", side=",".join(filter(None, worker.side)), spec=spec)
    for worker in workers:
        worker.receive()
    ask_all(workers, "open", spec=spec, arguments=arguments, deterministic=deterministic)
