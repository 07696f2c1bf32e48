"""Guards a mirror on macOS. The system's sandbox refuses every write outside it, and Python's own say so beforehand."""

from __future__ import annotations

import ctypes
import json
import os
import sys
import tempfile
from typing import Any, Callable, NoReturn, Sequence

from ..._values.patching import Depth
from .mirror import ALTER, ALTER_ENTRY, CREATE, REMOVE, REPLACE, Access, Mirror, Stop, access_of_open
from .paths import system_call

_PROFILE = """(version 1) (allow default) (deny file-write*)
(allow file-write* (subpath {}) (subpath "/dev") (regex #"-packages/.*__pycache__"))"""
# For each of Python's audit events: the place of a path, that of its folder's descriptor, and the access.
_EVENTS: dict[str, Sequence[tuple[int, int | None, Access]]] = {
    "os.chmod": [(0, 2, ALTER)],
    "os.link": [(0, 2, ALTER), (1, 3, CREATE)],
    "os.mkdir": [(0, 2, CREATE)],
    "os.remove": [(0, 1, REMOVE)],
    "os.rename": [(0, 2, REMOVE), (1, 3, REPLACE)],
    "os.rmdir": [(0, 1, ALTER_ENTRY)],
    "os.symlink": [(1, 2, CREATE)],
    "os.truncate": [(0, None, ALTER)],
    "os.utime": [(0, 3, ALTER)],
}


def install(folder: str) -> None:
    """Raises OSError unless a write outside `folder` is then seen to fail."""
    profile = _PROFILE.format(json.dumps(folder, ensure_ascii=False))
    system_call("sandbox_init", os.fsencode(profile), 0, ctypes.byref(ctypes.c_char_p()))
    try:
        os.rmdir(tempfile.mkdtemp(dir=os.path.dirname(folder)))
    except PermissionError:
        return
    raise OSError("the sandbox lets writes through")


def watch_python(mirror: Mirror, stop: Callable[[str], NoReturn]) -> None:
    """The sandbox can only refuse. This copies a file in time, or stops with its name."""
    if not hasattr(sys, "addaudithook"):
        raise OSError("Python 3.7 does not say which files it changes")
    busy = Depth()

    def hear(event: str, arguments: Sequence[Any]) -> None:
        if (event in _EVENTS or event in ("open", "os.chdir")) and not busy:
            with busy.entered():
                try:
                    _prepare(mirror, event, arguments)
                except Stop as reason:
                    stop(str(reason))

    sys.addaudithook(hear)


def _prepare(mirror: Mirror, event: str, arguments: Sequence[Any]) -> None:
    def path_at(place: int) -> str:
        return os.path.join(os.getcwd(), os.fsdecode(arguments[place]))

    if isinstance(arguments[0], int):  # a descriptor
        return
    if event == "os.chdir":
        mirror.open_folder(path_at(0))
    elif event == "open":
        access = access_of_open(arguments[2])
        mirror.check_read(path_at(0)) if access is None else mirror.prepare(path_at(0), access)
    else:
        for place, folder, access in _EVENTS[event]:
            if folder is None or arguments[folder] in (None, -1):
                mirror.prepare(path_at(place), access)
