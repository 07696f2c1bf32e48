"""Finds, reads and writes scripts and notebooks."""

from __future__ import annotations

import io
import os
import re
import tokenize
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from .._values.writing import written_whole
from ..errors import FileError
from .notebook import Notebook

UNREADABLE = (OSError, SyntaxError, ValueError, RecursionError, MemoryError)  # the parser's two for deep nesting
_SUFFIXES = (".py", ".pyw", ".ipynb")
_WITHOUT_SOURCES = ("__pycache__", ".git", ".hg", ".svn")
_NOT_THE_USERS = ("node_modules", "site-packages")


class Files(NamedTuple):
    # Also the folders that cannot be listed and the links that are not followed, to be reported as unreadable.
    paths: list[Path]
    passed_over: list[Path]  # hidden folders with Python files, and environments


def files_in(given: Iterable[str]) -> Files:
    found, paths = Files([], []), list(map(Path, given))
    for path in paths:
        try:
            path.stat()
        except FileNotFoundError:
            raise FileError(f"There is no file or folder {path}.") from None
        except OSError as error:
            raise FileError(f"{path} cannot be read: {error.strerror}.") from None
        inside = _within(path) if path.is_dir() else Files([path], [])
        found.paths.extend(sorted(inside.paths))
        found.passed_over.extend(sorted(inside.passed_over))
    unique = {os.path.realpath(path): path for path in found.paths}
    links = [path for path in unique.values() if os.path.islink(path) and os.path.isdir(path)]
    read = {path for path in links if all(os.path.realpath(each) in unique for each in _sources_under(path))}
    return Files([x for x in unique.values() if x not in read], [x for x in found.passed_over if x not in paths])


def _within(folder: Path) -> Files:
    found = Files([], [])
    errors: list[OSError] = []
    for root, names, files in os.walk(folder, onerror=errors.append):
        folders = [Path(root, name) for name in names if name not in _WITHOUT_SOURCES]
        names[:] = [each.name for each in folders if _is_the_users(each)]
        found.passed_over.extend(x for x in folders if x.name not in names and any(_sources_under(x)))
        found.paths.extend(each for each in folders if each.name in names and os.path.islink(each))
        found.paths.extend(each for each in (Path(root, name) for name in files) if _is_source(each))
    found.paths.extend(Path(error.filename) for error in errors)
    return found


def _sources_under(folder: Path) -> Iterator[Path]:
    for root, _, files in os.walk(folder):
        yield from (Path(root, name) for name in files if name.lower().endswith(_SUFFIXES))


def _is_source(path: Path) -> bool:
    """By its suffix, or for a script with none, by its first line."""
    if path.suffix or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return path.suffix.lower() in _SUFFIXES
    with open(path, "rb") as file:
        return re.match(rb"#!.*python", file.readline(200)) is not None


def _is_the_users(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return not (folder.name.startswith(".") or folder.name in _NOT_THE_USERS or is_environment)


class SourceFile:
    """Raises OSError, SyntaxError or ValueError for a file that cannot be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = path.read_bytes()
        self._encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        try:
            text = data.decode(self._encoding)
        except LookupError as error:  # a codec that is not for text, such as hex
            raise UnicodeError(str(error)) from error
        self.notebook = Notebook(text) if path.suffix.lower() == ".ipynb" else None
        self.code = text if self.notebook is None else self.notebook.code

    def encoded(self, code: str) -> bytes:
        return (code if self.notebook is None else self.notebook.with_code(code)).encode(self._encoding)

    def require_writable(self) -> None:
        if not os.access(self.path, os.W_OK):
            raise FileError(
                f"{self.path} is read-only, so nothing was rewritten. Make it writable, or leave out --write."
            )

    def write(self, data: bytes) -> None:
        with written_whole(self.path) as file:
            file.write(data)
