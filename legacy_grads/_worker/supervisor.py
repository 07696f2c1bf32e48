"""A process beside the worker, which gives it its view of the files, ends it with its caller, and cleans up.

A thread could not end a worker that hangs in C, holding the interpreter's lock. Only the standard library may be
imported here.
"""

from __future__ import annotations

import array
import contextlib
import json
import os
import select
import signal
import socket
import sys
import tempfile
import urllib.parse
from pathlib import Path
from typing import NoReturn

from . import view
from .view import disguise, private, sandbox, seccomp
from .view.caches import Caches
from .view.mirror import Mirror, Stop
from .view.overlay import Overlay
from .view.paths import Changes, is_within, remove_tree, system_call

_SIGNAL_AT_PARENTS_DEATH, _ADOPT_ORPHANS = 1, 36
_READY = b"ready"
_LONGEST_MESSAGE = 2**16


def fork(has_own_view: bool) -> str:
    """Returns in the worker, with a folder for its own use that is removed after it."""
    choice = os.environ.get(view.VARIABLE, "")
    if choice not in ("", "copy", "none"):
        sys.exit(f"{view.VARIABLE} must be copy or none, and not {choice!r}.")
    kinds: list[type[Overlay | Mirror]] = [Mirror] if choice or sys.platform != "linux" else [Overlay, Mirror]
    folder, failures = _new_folder(), []
    if has_own_view and choice != "none":
        for kind in kinds:
            failure = _Supervisor(folder, kind(folder)).fork()
            if failure is None:
                return folder
            failures.append(failure)
        view.current.obstacles = failures
    _Supervisor(folder, None).fork()
    return folder


def _new_folder() -> str:
    """All workers of a user have theirs in one place, which each view hides."""
    place = os.path.join(os.path.realpath(tempfile.gettempdir()), f"legacy-grads-{os.geteuid()}")
    while True:
        with contextlib.suppress(FileExistsError):
            os.mkdir(place, 0o700)
        with contextlib.suppress(FileNotFoundError):  # the last worker has just removed it
            if os.lstat(place).st_uid != os.geteuid():
                place = tempfile.mkdtemp(prefix="legacy-grads-", dir=os.path.dirname(place))
            return tempfile.mkdtemp(prefix="", dir=place)


class _Supervisor:
    def __init__(self, folder: str, files: Overlay | Mirror | None) -> None:
        self._folder = folder
        self._files = files
        self._caches = Caches(folder)
        self._reason_to_stop = Path(folder, "stopped")
        self._listener: seccomp.FilterListener | None = None
        self._before_download: Changes = {}

    def fork(self) -> str | None:
        """Returns None in the worker. In the supervisor it returns only if the view cannot be made, and says why."""
        ours, theirs = socket.socketpair()
        self._worker = os.fork()
        with contextlib.suppress(OSError):
            os.setpgid(self._worker, self._worker)  # out of reach of Ctrl-C, and in one group with all that it starts
        if not self._worker:
            ours.close()
            self._become_worker(theirs)
            return None
        theirs.close()
        try:
            self._wait_until_ready(ours)
        except OSError as error:
            ours.close()
            self._kill()
            os.waitpid(self._worker, 0)
            return error.strerror or str(error)
        self._supervise(ours)

    def _become_worker(self, supervisor: socket.socket) -> None:
        try:
            descriptors = self._enter_view()
        except Exception as error:  # whatever it was, the next kind of view may do
            supervisor.sendall(str(error).encode(errors="replace"))
            os._exit(1)
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [each])) for each in descriptors]
        supervisor.sendmsg([_READY], rights)
        for descriptor in descriptors:
            os.close(descriptor)
        if sys.platform == "linux":
            with contextlib.suppress(
                OSError
            ):  # a sandbox may forbid it, and the worker still ends when its pipe closes
                system_call("prctl", _SIGNAL_AT_PARENTS_DEATH, int(signal.SIGKILL))
        if supervisor.recv(len(_READY)) != _READY:
            os._exit(1)
        if self._files is not None:
            view.current = private.PrivateView(supervisor, self._files if isinstance(self._files, Mirror) else None)

    def _enter_view(self) -> list[int]:
        """Returns the descriptors that the supervisor needs."""
        if self._files is not None:
            self._files.enter()
        if not isinstance(self._files, Mirror):
            return []
        disguise.install()
        if sys.platform == "linux":
            return [seccomp.install()]
        sandbox.install(self._folder)
        sandbox.watch_python(self._files, self._stop_from_within)
        return []

    def _stop_from_within(self, reason: str) -> NoReturn:
        self._reason_to_stop.write_text(reason)
        os.killpg(0, signal.SIGKILL)
        os._exit(view.STOPPED)

    def _wait_until_ready(self, worker: socket.socket) -> None:
        message, rights, _, _ = worker.recvmsg(_LONGEST_MESSAGE, socket.CMSG_SPACE(4))
        if message != _READY:
            raise OSError(message.decode(errors="replace") or "the system ended the attempt")
        if rights:
            assert isinstance(self._files, Mirror)
            system_call("prctl", _ADOPT_ORPHANS, 1)  # only an ancestor may read a process's memory
            self._listener = seccomp.FilterListener(array.array("i", rights[0][2])[0], self._files, self._worker)
        worker.sendall(_READY)

    def _supervise(self, worker: socket.socket) -> NoReturn:
        """Kills the worker's group when the caller's pipe closes, and exits as the worker did."""
        os.close(1)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._kill)
        try:
            status = self._serve(worker)
            self._kill()
            if self._files is not None:
                self._caches.keep(self._files.changes())
            if self._reason_to_stop.exists():
                print(f"\n{self._reason_to_stop.read_text()}", file=sys.stderr, flush=True)
                status = view.STOPPED
        finally:
            self._kill()
            remove_tree(self._folder)
            with contextlib.suppress(OSError):  # other workers are still using it
                os.rmdir(os.path.dirname(self._folder))
        os._exit(status)

    def _serve(self, worker: socket.socket) -> int:
        """Until the worker ends. Returns its exit status, as a shell gives it."""
        events = select.poll()
        events.register(0, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
        events.register(worker, select.POLLIN)
        if self._listener is not None:
            events.register(self._listener.descriptor, select.POLLIN)
        ended = status = 0
        while not ended:
            is_ending = False
            for descriptor, event in events.poll(100):
                if descriptor == 0:
                    is_ending = True
                elif descriptor == worker.fileno():
                    if not self._answer(worker):
                        events.unregister(worker)
                elif event & select.POLLIN:
                    is_ending |= not self._guard()
            if is_ending:
                self._kill()
            ended, status = os.waitpid(self._worker, 0 if is_ending else os.WNOHANG)
        return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)

    def _guard(self) -> bool:
        """False if the program must stop."""
        assert self._listener is not None
        try:
            self._listener.answer()
        except Stop as reason:
            self._reason_to_stop.write_text(str(reason))
            return False
        return True

    def _answer(self, worker: socket.socket) -> bool:
        """One question of `private.PrivateView`. False if the worker has hung up."""
        with contextlib.suppress(ConnectionError):
            message = worker.recv(_LONGEST_MESSAGE)
            if message and self._files is not None:
                worker.sendall(
                    json.dumps(self._answer_to(self._files.changes(), *json.loads(message))).encode() + b"\n"
                )
                return True
        return False

    def _answer_to(self, changes: Changes, question: str, origin: str = "") -> list[str]:
        if question == private.DOWNLOAD_STARTS:
            self._before_download = changes
        elif question == private.DOWNLOAD_ENDS:
            is_its_own_file = (
                origin.startswith("file:") and urllib.parse.unquote(origin[5:]).replace("//", "", 1) in changes
            )
            if not is_its_own_file:
                self._caches.stage_download(self._before_download, changes)
        else:
            here = os.getcwd()
            paths = sorted(path for path in changes if not self._caches.is_incidental(path))
            inner = [os.path.relpath(path) for path in paths if is_within(path, here)]
            return inner + [path for path in paths if not is_within(path, here)]
        return []

    def _kill(self, *signal_and_frame: object) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._worker, signal.SIGKILL)
