"""Small facts about paths that both kinds of view need."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import stat
import sys
from typing import Dict, Optional

# Each real path that differs in a view, with where the view's version is stored. That is None for a deleted one.
Changes = Dict[str, Optional[str]]


def is_within(path: str, *folders: str) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def signature(path: str) -> tuple[int, int] | None:
    """Equal for a file and an untouched copy of it; None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def is_library_bytecode(path: str) -> bool:
    """Without it, a stack that was installed uncompiled would compile TensorFlow at every start."""
    is_installed = "-packages/" in path or is_within(path, os.path.dirname(os.path.realpath(os.__file__)))
    return is_installed and "__pycache__" in path.split("/")[-2:]


def remove_tree(folder: str) -> None:
    """Also where a program, or the overlay itself, has left a folder without rights."""
    for parent, names, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def system_call(name: str, *arguments: object) -> int:
    """Calls the C library. Numbers are passed at full width, which functions such as prctl need."""
    widened = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result = getattr(ctypes.CDLL(None, use_errno=True), name)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name} failed on {sys.platform}: {os.strerror(ctypes.get_errno())}")
    return result
