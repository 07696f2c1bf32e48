"""Writes a file whole or not at all. A file that is there keeps its mode, its owner and its links."""

from __future__ import annotations

import contextlib
import io
import os
import pathlib
import shutil
import signal
import stat
import threading
import uuid
from typing import IO, Iterator, NoReturn

from ..errors import FileError

_STANDARD_STREAMS = (1, 2)
_OWNER_ALONE = 0o600


@contextlib.contextmanager
def written_whole(path: str | os.PathLike[str], *, is_private: bool = False) -> Iterator[IO[bytes]]:
    """Writes the whole file or, on any failure, leaves what was there. Only its owner can read a private one."""
    name = os.fspath(path)
    old = writable_status(name)
    try:
        writing = _streamed(name, old) if old and _is_stream(old) else _staged(os.path.realpath(name), old, is_private)
        with _unwound_by_signals(), writing as file:
            yield file
    except OSError as error:
        raise _cannot_write(name, error.strerror or str(error)) from error


class _Terminated(BaseException):
    pass


@contextlib.contextmanager
def _unwound_by_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP still end the process, but only once the block has cleaned up."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> NoReturn:
        for each in fatal:
            signal.signal(each, signal.SIG_IGN)
        received.append(number)
        raise _Terminated

    fatal = []
    if threading.current_thread() is threading.main_thread():
        known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
        fatal = [each for each in known if signal.getsignal(each) == signal.SIG_DFL]
    try:
        for each in fatal:
            signal.signal(each, unwind)
        yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)
        if received:
            os.kill(os.getpid(), received[0])


def writable_status(name: str) -> os.stat_result | None:
    """The status of the file behind any links, or None for a new one. Raises if it cannot be written."""
    try:
        old = os.stat(name)
    except FileNotFoundError:
        old = None
    except OSError as error:
        raise _cannot_write(name, error.strerror or str(error)) from error
    if not os.path.basename(name) or os.path.isdir(name):
        raise _cannot_write(name, "it names a folder")
    if old and _is_stream(old):
        return old
    if old and not os.access(name, os.W_OK):
        raise FileError(f"Cannot write {name!r}: it is read-only. Make it writable first.")
    if not os.access(os.path.dirname(os.path.realpath(name)), os.W_OK | os.X_OK):
        raise _cannot_write(name, "its folder is missing or read-only")
    return old


def _is_stream(status: os.stat_result) -> bool:
    """A device, a pipe, or a file that its user holds open: one without a name, or our own output."""
    return not stat.S_ISREG(status.st_mode) or status.st_nlink == 0 or _standard_stream(status) is not None


def _standard_stream(status: os.stat_result) -> int | None:
    for descriptor in _STANDARD_STREAMS:
        with contextlib.suppress(OSError):  # it may be closed
            if os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


def _cannot_write(name: str, reason: str) -> FileError:
    return FileError(f"Cannot write {name!r}: {reason}. Choose a file in a writable folder.")


@contextlib.contextmanager
def _streamed(name: str, status: os.stat_result) -> Iterator[IO[bytes]]:
    """Nothing can be taken back from a stream, so it gets nothing until all is ready."""
    content = io.BytesIO()
    yield content
    descriptor = _standard_stream(status)  # to open it anew would wipe what has been printed to a file
    with open(name if descriptor is None else os.dup(descriptor), "wb") as file:
        file.write(content.getvalue())


@contextlib.contextmanager
def _staged(target: str, old: os.stat_result | None, is_private: bool) -> Iterator[IO[bytes]]:
    partial = os.path.join(os.path.dirname(target), f".{uuid.uuid4().hex}.partial")
    mode = _OWNER_ALONE if is_private or old is not None else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            can_replace = old is None or (old.st_nlink == 1 and _took_rights(partial, target, old))
            if is_private:
                os.chmod(partial, _OWNER_ALONE)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if can_replace:
            os.replace(partial, target)
        else:
            if is_private:
                os.chmod(target, _OWNER_ALONE)
            _write_in_place(target, pathlib.Path(partial).read_bytes())
    finally:
        with contextlib.suppress(OSError):
            os.remove(partial)


def _took_rights(partial: str, target: str, old: os.stat_result) -> bool:
    """The owner comes first, since the same mode under another group lets other people in."""
    new = os.stat(partial)
    try:
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(partial, old.st_uid, old.st_gid)
        shutil.copystat(target, partial)
    except OSError:
        return False
    return True


def _write_in_place(target: str, content: bytes) -> None:
    """For a file with several names, or with an owner that a new file cannot be given."""
    before = pathlib.Path(target).read_bytes()
    try:
        _overwrite(target, content)
    except BaseException:
        _overwrite(target, before)
        raise


def _overwrite(target: str, content: bytes) -> None:
    with open(target, "r+b") as file:  # not emptied first, so the room for what was there stays ours
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())
