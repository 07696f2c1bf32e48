"""Finds, reads and writes scripts and notebooks."""

from __future__ import annotations

import io
import os
import shutil
import tokenize
from pathlib import Path
from typing import Iterable, Iterator

from .._values.files import written_whole
from ..errors import FileError
from .notebook import Notebook

_SUFFIXES = (".py", ".ipynb")
_NOT_THE_USERS = ("__pycache__", "node_modules", "site-packages")


def files_in(paths: Iterable[str]) -> list[Path]:
    found = []
    for path in map(Path, paths):
        if not path.exists():
            raise FileError(f"There is no file or folder {path}.")
        found += sorted(_within(path)) if path.is_dir() else [path]
    return list({path.resolve(): path for path in found}.values())


def _within(folder: Path) -> Iterator[Path]:
    """Without hidden folders and environments."""
    for root, folders, files in os.walk(folder):
        folders[:] = [each for each in folders if _is_the_users(Path(root, each))]
        yield from (Path(root, name) for name in files if name.endswith(_SUFFIXES))


def _is_the_users(folder: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return not (folder.name.startswith(".") or folder.name in _NOT_THE_USERS or is_environment)


class SourceFile:
    """Raises OSError, SyntaxError or ValueError for a file that cannot be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = path.read_bytes()
        self._encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        text = data.decode(self._encoding)
        self.notebook = Notebook(text) if path.suffix == ".ipynb" else None
        self.code = text if self.notebook is None else self.notebook.code

    def write(self, code: str) -> None:
        target = self.path.resolve()  # a link stays a link
        if not os.access(target, os.W_OK):
            raise FileError(f"{self.path} is read-only. Make it writable, or leave out --write.")
        data = (code if self.notebook is None else self.notebook.with_code(code)).encode(self._encoding)
        with written_whole(target) as file:
            file.write(data)
            shutil.copymode(target, file.name)
