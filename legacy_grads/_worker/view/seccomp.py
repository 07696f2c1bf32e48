"""Guards a mirror on Linux: the kernel holds each system call that opens or changes a file until we have seen its path.

That covers C code and child processes, needs no privilege, and works in a default container.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import platform
import re
import struct
from typing import NamedTuple, Sequence

from .mirror import ALTER, ALTER_ENTRY, CREATE, OVERWRITE, REMOVE, REPLACE, Access, Mirror, access_of_open
from .paths import system_call


class _Path(NamedTuple):
    """Which of a call's arguments name a file."""

    folder: int | None  # the descriptor that a relative path starts from; None for the working folder
    name: int | None  # None if the descriptor is the file
    access: Access | None = None  # None if the call's flags say it


# Each call's number on x86-64 and on ARM64, and its paths.
_CALLS: dict[str, tuple[int, int | None, Sequence[_Path]]] = {
    "open": (2, None, [_Path(None, 0)]),
    "openat": (257, 56, [_Path(0, 1)]),
    "creat": (85, None, [_Path(None, 0, OVERWRITE)]),
    "chdir": (80, 49, [_Path(None, 0)]),
    "truncate": (76, 45, [_Path(None, 0, ALTER)]),
    "rename": (82, None, [_Path(None, 0, REMOVE), _Path(None, 1, REPLACE)]),
    "renameat": (264, 38, [_Path(0, 1, REMOVE), _Path(2, 3, REPLACE)]),
    "renameat2": (316, 276, [_Path(0, 1, REMOVE), _Path(2, 3, REPLACE)]),
    "mkdir": (83, None, [_Path(None, 0, CREATE)]),
    "mkdirat": (258, 34, [_Path(0, 1, CREATE)]),
    "mknod": (133, None, [_Path(None, 0, CREATE)]),
    "mknodat": (259, 33, [_Path(0, 1, CREATE)]),
    "rmdir": (84, None, [_Path(None, 0, ALTER_ENTRY)]),
    "unlink": (87, None, [_Path(None, 0, REMOVE)]),
    "unlinkat": (263, 35, [_Path(0, 1, REMOVE)]),
    # A second name for a real file would be a way to write to it.
    "link": (86, None, [_Path(None, 0, ALTER), _Path(None, 1, CREATE)]),
    "linkat": (265, 37, [_Path(0, 1, ALTER), _Path(2, 3, CREATE)]),
    "symlink": (88, None, [_Path(None, 1, CREATE)]),
    "symlinkat": (266, 36, [_Path(1, 2, CREATE)]),
    "chmod": (90, None, [_Path(None, 0, ALTER)]),
    "fchmod": (91, 52, [_Path(0, None, ALTER)]),
    "fchmodat": (268, 53, [_Path(0, 1, ALTER)]),
    "chown": (92, None, [_Path(None, 0, ALTER)]),
    "fchown": (93, 55, [_Path(0, None, ALTER)]),
    "lchown": (94, None, [_Path(None, 0, ALTER_ENTRY)]),
    "fchownat": (260, 54, [_Path(0, 1, ALTER)]),
    "utime": (132, None, [_Path(None, 0, ALTER)]),
    "utimes": (235, None, [_Path(None, 0, ALTER)]),
    "futimesat": (261, None, [_Path(0, 1, ALTER)]),
    "utimensat": (280, 88, [_Path(0, 1, ALTER)]),
    "setxattr": (188, 5, [_Path(None, 0, ALTER)]),
    "lsetxattr": (189, 6, [_Path(None, 0, ALTER_ENTRY)]),
    "fsetxattr": (190, 7, [_Path(0, None, ALTER)]),
    "removexattr": (197, 14, [_Path(None, 0, ALTER)]),
    "lremovexattr": (198, 15, [_Path(None, 0, ALTER_ENTRY)]),
    "fremovexattr": (199, 16, [_Path(0, None, ALTER)]),
}
# The place of the flags by which a call acts on a link itself, or removes a folder.
_ENTRY_FLAGS = {"unlinkat": 2, "fchownat": 4, "utimensat": 3}
_AT_WORKING_FOLDER, _AT_NO_FOLLOW, _AT_REMOVE_FOLDER = -100, 0x100, 0x200


class _Machine(NamedTuple):
    column: int  # of its numbers in `_CALLS`
    architecture: int
    seccomp: int
    absent: Sequence[int]  # open_by_handle_at, io_uring_setup and openat2


_MACHINES = {
    "x86_64": _Machine(0, 0xC000003E, 317, (304, 425, 437)),
    "aarch64": _Machine(1, 0xC00000B7, 277, (265, 425, 437)),
}
_NEWEST_CALL = 451  # later ones fail as on an older kernel, so that none that changes files is missed

_LOAD, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x15, 0x25, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000 | errno.ENOSYS
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
_KEEP_SPECULATION, _NEW_LISTENER, _NO_INTERRUPTS = 4, 8, 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTICE, _ANSWER = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_LONGEST_PATH = 4096


def install() -> int:
    """Filters this process and all that it will start. Returns the descriptor that a `FilterListener` needs."""
    machine = _machine()
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, machine.architecture), (_RETURN, 0, 0, _FAIL)]
    steps += [(_LOAD, 0, 0, 0), (_IF_ABOVE, 0, 1, _NEWEST_CALL), (_RETURN, 0, 0, _FAIL)]
    for number, result in {**dict.fromkeys(_names(machine), _NOTIFY), **dict.fromkeys(machine.absent, _FAIL)}.items():
        steps += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, result)]
    steps.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    system_call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    flags = _KEEP_SPECULATION | _NEW_LISTENER
    try:
        return system_call("syscall", machine.seccomp, _SET_FILTER, flags | _NO_INTERRUPTS, program)
    except OSError:  # before Linux 5.19
        return system_call("syscall", machine.seccomp, _SET_FILTER, flags, program)


def _machine() -> _Machine:
    if platform.machine() not in _MACHINES:
        raise OSError(f"the system calls of {platform.machine()} are not known")
    return _MACHINES[platform.machine()]


def _names(machine: _Machine) -> dict[int, str]:
    numbers = {name: (on_x86, on_arm)[machine.column] for name, (on_x86, on_arm, _) in _CALLS.items()}
    return {number: name for name, number in numbers.items() if number is not None}


class FilterListener:
    """The supervisor's end of the filter."""

    def __init__(self, descriptor: int, mirror: Mirror, worker: int) -> None:
        """Raises OSError if this kernel cannot let a call go on, or hides the worker's memory."""
        self.descriptor = descriptor
        self._mirror = mirror
        self._worker = worker
        self._names = _names(_machine())
        self._send(0, 0)
        os.close(os.open(f"/proc/{worker}/mem", os.O_RDONLY))

    def answer(self) -> None:
        """Lets one waiting call go on or fail. If this raises `Stop`, the call still waits."""
        notice = bytearray(_NOTICE.size)
        try:
            fcntl.ioctl(self.descriptor, _RECEIVE, notice)
        except OSError:  # its process has ended meanwhile
            return
        ticket, process, _, number, _, _, *arguments = _NOTICE.unpack(notice)
        try:
            self._prepare(self._names[number], process, arguments)
        except OSError as error:
            self._send(ticket, error.errno or errno.EIO)
        else:
            self._send(ticket, 0)

    def _send(self, ticket: int, error: int) -> None:
        with contextlib.suppress(FileNotFoundError):  # no such call is waiting
            fcntl.ioctl(self.descriptor, _SEND, _ANSWER.pack(ticket, 0, -error, 0 if error else _CONTINUE))

    def _prepare(self, call: str, process: int, arguments: Sequence[int]) -> None:
        for place in _CALLS[call][2]:
            access, flags = place.access, 0
            if call in ("open", "openat"):
                flags = arguments[(place.name or 0) + 1]
                access = access_of_open(flags)
            elif call in _ENTRY_FLAGS and arguments[_ENTRY_FLAGS[call]] & (_AT_NO_FOLLOW | _AT_REMOVE_FOLDER):
                access = ALTER_ENTRY
            if flags & os.O_TMPFILE == os.O_TMPFILE:  # a file that has no name
                return
            if access is not None:
                self._mirror.prepare(_path_in(process, place, arguments), access)
                continue
            with contextlib.suppress(OSError):  # reading is safe, whatever we could not find out
                path = _path_in(process, place, arguments)
                if call == "chdir" or (flags & os.O_DIRECTORY and flags & os.O_NOFOLLOW):  # the latter as `rm -r` does
                    self._mirror.open_folder(path)
                else:
                    self._mirror.check_read(path)
                if flags & os.O_DIRECTORY and not os.path.exists(f"/proc/{self._worker}/task/{process}"):
                    self._mirror.prepare_listing(path)


def _path_in(process: int, place: _Path, arguments: Sequence[int]) -> str:
    name = "" if place.name is None else _text_at(process, arguments[place.name])
    if os.path.isabs(name):
        return re.sub(r"^/proc/(thread-)?self/", f"/proc/{process}/", name)
    folder = _AT_WORKING_FOLDER if place.folder is None else ctypes.c_int(arguments[place.folder]).value
    start = f"/proc/{process}/cwd" if folder == _AT_WORKING_FOLDER else f"/proc/{process}/fd/{folder}"
    return os.path.join(start, os.readlink(start), name)


def _text_at(process: int, address: int) -> str:
    if not address:
        return ""
    memory = os.open(f"/proc/{process}/mem", os.O_RDONLY)
    try:
        return os.fsdecode(os.pread(memory, _LONGEST_PATH, address).partition(b"\0")[0])
    finally:
        os.close(memory)
