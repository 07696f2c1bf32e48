"""Makes Python take a mirror's stand-ins for the files and folders behind them.

Else `os.walk` would pass over a folder of data, and `realpath` would lead out of the mirror. No file's safety rests on
this.
"""

from __future__ import annotations

import contextlib
import errno
import os
import pathlib
import shutil
from typing import Any, Callable, Iterator

from ..._values.patching import wrap
from .mirror import behind


def install() -> None:
    for name, around in (("lstat", _lstat), ("stat", _stat), ("readlink", _readlink), ("scandir", _scandir)):
        original = getattr(os, name)
        wrap(os, name, around)
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in functions:
                functions.add(getattr(os, name))
        if hasattr(pathlib, "_NormalAccessor"):  # before Python 3.11, pathlib keeps the functions that it first saw
            setattr(vars(pathlib)["_NormalAccessor"], name, staticmethod(getattr(os, name)))
    wrap(shutil, "rmtree", _rmtree)


def _is_stand_in(path: Any, options: dict[str, Any]) -> bool:
    return not isinstance(path, int) and options.get("dir_fd") is None and behind(path) is not None


def _lstat(original: Callable[..., os.stat_result], path: Any, **options: Any) -> os.stat_result:
    status = original(path, **options)
    is_link = status.st_mode & 0o170000 == 0o120000
    return os.stat(path) if is_link and _is_stand_in(path, options) else status


def _stat(original: Callable[..., os.stat_result], path: Any, **options: Any) -> os.stat_result:
    if not options.get("follow_symlinks", True) and _is_stand_in(path, options):
        return original(path)
    return original(path, **options)


def _readlink(original: Callable[..., str], path: Any, **options: Any) -> str:
    if _is_stand_in(path, options):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), path)
    return original(path, **options)


def _scandir(original: Callable[..., Any], path: Any = None) -> Any:
    return original(path) if isinstance(path, int) else _Listing(original(path))


def _rmtree(original: Callable[..., None], path: Any, *args: Any, **kwargs: Any) -> None:
    """A stand-in goes in one step, however much lies behind it."""
    if kwargs.get("dir_fd") is None and os.path.isdir(path) and not os.path.islink(path):
        with contextlib.suppress(OSError):  # it is a folder of the mirror's own
            return os.unlink(os.fsdecode(path).rstrip("/"))
    return original(path, *args, **kwargs)


class _Listing(contextlib.closing):  # type: ignore[type-arg]
    def __init__(self, entries: Any) -> None:
        super().__init__(entries)
        self._entries = entries
        self.close = entries.close

    def __enter__(self) -> _Listing:
        return self

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        entry = next(self._entries)
        return _Followed(entry) if entry.is_symlink() and behind(entry.path) is not None else entry


class _Followed:
    """The `os.DirEntry` of a stand-in."""

    def __init__(self, entry: os.DirEntry[str]) -> None:
        self._entry = entry

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> str:
        return self._entry.path

    def is_symlink(self) -> bool:
        return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._entry.is_dir()

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._entry.is_file()

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return self._entry.stat()
