"""Takes a model's file or folder to a worker that may not see the caller's disk."""

from __future__ import annotations

import hashlib
import os
import pathlib
import tempfile
from typing import Mapping

from .._values import model_files


def files_at(path: str) -> dict[str, bytes]:
    """The contents by name, from the last part of `path` on. It is empty if nothing is there."""
    root = pathlib.Path(os.path.abspath(path))
    found = (
        sorted(root.rglob("*")) if root.is_dir() else map(pathlib.Path, model_files.parts_of(str(root)) or [str(root)])
    )
    return {each.relative_to(root.parent).as_posix(): each.read_bytes() for each in found if each.is_file()}


def digest_of(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name, content in files.items():
        digest.update(f"{name}:{len(content)}:".encode())
        digest.update(content)
    return digest.hexdigest()


def write(folder: str, path: str, files: Mapping[str, bytes]) -> str:
    """Returns what stands for `path`, the last part of the one that the files were read at."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    root = pathlib.Path(tempfile.mkdtemp(dir=folder))
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return str(root / path)
