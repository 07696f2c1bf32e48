"""Finds, reads and writes scripts and notebooks."""

from __future__ import annotations

import io
import os
import tokenize
from pathlib import Path
from typing import Iterable

from .._values.writing import written_whole
from ..errors import FileError
from .notebook import Notebook

_SUFFIXES = (".py", ".ipynb")
_NOT_THE_USERS = ("__pycache__", "node_modules", "site-packages")


def files_in(paths: Iterable[str]) -> list[Path]:
    found = []
    for path in map(Path, paths):
        try:
            path.stat()
        except FileNotFoundError:
            raise FileError(f"There is no file or folder {path}.") from None
        except OSError as error:
            raise FileError(f"{path} cannot be read: {error.strerror}.") from None
        found += sorted(_within(path)) if path.is_dir() else [path]
    return list({os.path.realpath(path): path for path in found}.values())


def _within(folder: Path) -> list[Path]:
    """Without hidden folders and environments. A folder that cannot be listed is kept, to be reported as unreadable."""
    found: list[Path] = []
    errors: list[OSError] = []
    for root, folders, files in os.walk(folder, onerror=errors.append):
        folders[:] = [each for each in folders if _is_the_users(Path(root, each))]
        found += (Path(root, name) for name in files if name.endswith(_SUFFIXES))
    return found + [Path(error.filename) for error in errors]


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
        self.notebook = Notebook(text) if path.suffix == ".ipynb" else None
        self.code = text if self.notebook is None else self.notebook.code

    def write(self, code: str) -> None:
        if not os.access(self.path, os.W_OK):
            raise FileError(f"{self.path} is read-only. Make it writable, or leave out --write.")
        data = (code if self.notebook is None else self.notebook.with_code(code)).encode(self._encoding)
        with written_whole(self.path) as file:
            file.write(data)
