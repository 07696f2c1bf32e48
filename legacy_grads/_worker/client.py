"""Starts a worker and talks to it."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from typing import IO, Any, Callable, Mapping, Sequence

from .. import errors
from .._engine.progress import ProgressBar
from .._values.side import DEFAULT_TIMEOUT, Side
from . import launch, protocol, view
from .peer import Peer
from .service import Service

_LOG_TAIL_BYTES = 1500
_ONEDNN_HINT = " TensorFlow's oneDNN kernels crash on some shapes; TF_ENABLE_ONEDNN_OPTS=0 turns them off."
_GRACE_SECONDS = 3.0
_CLEAN_UP_SECONDS = 120.0  # to keep a view's downloads, and to remove the rest
_F_SETPIPE_SZ = 1031
_RUNNING: weakref.WeakSet[Worker] = weakref.WeakSet()


class Worker(Peer):
    def __init__(
        self,
        side: Side,
        *,
        service: type[Service] = Service,
        verbose: bool = False,
        timeout: float | None = DEFAULT_TIMEOUT,
        variables: Mapping[str, str] = {},
    ) -> None:
        """`timeout` is the seconds that any one answer may take. `variables` are added to its environment."""
        if timeout is not None and not (isinstance(timeout, (int, float)) and timeout > 0):
            raise errors.RequestError(f"`timeout` must be a number of seconds above 0, or None, but got {timeout!r}.")
        self.side = side
        self.bar: ProgressBar | None = None  # where its progress is shown
        self._timeout = timeout
        self._log = None if verbose else tempfile.TemporaryFile()  # noqa: SIM115
        self._exchange: _Exchange | None = None
        self._unstarted: type[Service] | None = service
        command = launch.command_of(side)
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log, "bufsize": 0}
        try:
            self._process = subprocess.Popen(command, env={**launch.environment_for(command[0]), **variables}, **pipes)
        except OSError as error:
            raise errors.WorkerError(
                f"Cannot start {command[0]!r} for the side {side}: {error.strerror}. Check the path."
            ) from None
        _widen_pipes(self._process)
        self._patience = _CLEAN_UP_SECONDS if service.has_own_view and hasattr(os, "fork") else _GRACE_SECONDS
        self.close = weakref.finalize(self, _end, self._process, self._log, os.getpid(), self._patience)
        _RUNNING.add(self)

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        if not self.close.alive:
            raise errors.WorkerError(f"The worker for the side {self.side} is closed or has ended. Connect again.")
        packet = protocol.pack((name, args, kwargs))
        process, service, self._unstarted = self._process, self._unstarted, None
        if service is not None:
            launch.first_line(service.has_own_view)  # made once here, and not by each worker's thread at the same time
        bar = self.bar
        self._exchange = _Exchange(lambda: _round_trip(process, packet, service, bar))

    def _receive(self) -> Any:
        reply = self._reply()
        while "wants" in reply:
            try:
                self._send(protocol.BATCH, [next(self.batches, None)], {})
            except BaseException:
                self._send(protocol.ABANDON, [], {})
                self._reply()
                raise
            reply = self._reply()
        self.warnings = reply.get("warnings", ())
        if "error" in reply:
            where = f"On the side {self.side}: " if any(self.side) else ""
            raise getattr(errors, reply["error"], errors.Error)(where + reply["message"])
        return reply["result"]

    def drop_answer(self) -> None:
        """Waits for an answer that nobody has fetched, as when the other side failed first."""
        if self._exchange is not None:
            self._reply()

    def _reply(self) -> Any:
        exchange, self._exchange = self._exchange, None
        assert exchange is not None
        try:
            # Something that the worker started may hold the pipe open, so its end is watched for too.
            while not exchange.done.wait(0.1) and self._process.poll() is None:
                if self._timeout is not None and time.monotonic() - exchange.started > self._timeout:
                    raise self._failure(
                        f"gave no answer within its time limit of {self._timeout:g} seconds, and was ended. "
                        "If the model is only slow, raise the timeout."
                    )
            if not exchange.done.wait(_GRACE_SECONDS) or exchange.reply is None:
                how = self._how_it_ended()
                if self._process.returncode == view.STOPPED:
                    reason = self.end_of_log().rpartition("\n")[2] or "the log above says why."
                    raise errors.ModelError(f"On the side {self.side}, the program was stopped: {reason}")
                hint = _ONEDNN_HINT if how.endswith(("(SIGSEGV)", "(SIGABRT)")) else ""
                raise self._failure(f"{how}. Check that the model runs there, and has memory enough.{hint}")
        except BaseException:  # Ctrl-C too: the answer that is still to come would be taken for the next one
            self.close()
            raise
        return exchange.reply

    def _how_it_ended(self) -> str:
        try:
            status = self._process.wait(self._patience)
        except subprocess.TimeoutExpired:
            return "broke off its answer"
        number = -status if status < 0 else status - 128  # a supervisor reports a signal as a shell does
        if 0 < number < 32:
            return f"was killed by signal {number} ({signal.Signals(number).name})"
        return f"exited with status {status}"

    def _failure(self, what: str) -> errors.WorkerError:
        return errors.WorkerError(f"The worker for the side {self.side} {what}{self.end_of_log()}")

    def end_of_log(self) -> str:
        """A sentence to add to a message; empty if there is no log."""
        if self._log is None:
            return ""
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
        tail = self._log.read().decode(errors="replace").strip()
        return tail and f" Its log ends:\n{tail}"


class _Exchange:
    """One request and its reply, in a thread, since a pipe knows no time limit."""

    def __init__(self, round_trip: Callable[[], Any]) -> None:
        self.reply: Any = None
        self.done = threading.Event()
        self.started = time.monotonic()
        threading.Thread(target=self._run, args=(round_trip,), daemon=True).start()

    def _run(self, round_trip: Callable[[], Any]) -> None:
        with contextlib.suppress(Exception):  # a closed pipe or a broken message: either way there is no reply
            self.reply = round_trip()
        self.done.set()


def _widen_pipes(process: subprocess.Popen[bytes]) -> None:
    """At Linux's default of 64 KiB, the two processes would take a dozen turns over one batch."""
    if sys.platform == "linux":
        import fcntl

        for pipe in filter(None, (process.stdin, process.stdout)):
            with contextlib.suppress(OSError):  # the user's share of pipe memory may be used up
                fcntl.fcntl(pipe, _F_SETPIPE_SZ, 2**20)


def _round_trip(
    process: subprocess.Popen[bytes], packet: protocol.Packet, service: type[Service] | None, bar: ProgressBar | None
) -> Any:
    """With a `service`, the worker is first given the package, and told to start that."""
    assert process.stdin is not None and process.stdout is not None
    if service is not None:
        protocol.Pipe(process.stdin).write(launch.first_line(service.has_own_view))
        seen = b""
        while seen != protocol.GREETING:
            seen = (seen + protocol.Pipe(process.stdout).read(1))[-len(protocol.GREETING) :]
        protocol.send(process.stdin, (service.__module__, service.__name__))
    protocol.write(process.stdin, packet)
    reply = protocol.receive(process.stdout)
    while "progress" in reply:
        if bar is not None:
            bar.show(*reply["progress"])
        reply = protocol.receive(process.stdout)
    return reply


def _hang_up(process: subprocess.Popen[bytes]) -> None:
    """Closes our end of the worker's input, but keeps its number, which a thread may still be writing to."""
    assert process.stdin is not None
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), process.stdin.fileno(), inheritable=False)


def _end(process: subprocess.Popen[bytes], log: IO[bytes] | None, owner: int, patience: float) -> None:
    if os.getpid() != owner:
        return
    _hang_up(process)
    try:
        process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    for stream in filter(None, (process.stdin, process.stdout, log)):
        stream.close()


def _disown_all() -> None:
    """A forked child of the caller must not keep the workers' pipes open, or they would outlive the caller."""
    for worker in list(_RUNNING):
        if worker.close.detach():
            _hang_up(worker._process)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
