"""Reading and writing `.npz` files, with nothing pickled."""

from __future__ import annotations

import contextlib
import json
import os
import uuid
import zipfile
from typing import Any, Mapping, Union

import numpy as np
from numpy import ndarray

from ..errors import FileError

Path = Union[str, "os.PathLike[str]"]
_MANIFEST = "__manifest__"


def read_arrays(path: Path) -> dict[str, ndarray]:
    name = os.fspath(path)
    if not os.path.isfile(name):
        raise FileError(f"There is no file {name!r}. Check the path.")
    try:
        if not zipfile.is_zipfile(name):
            raise ValueError("it is not a whole zip archive")
        with np.load(name, allow_pickle=False) as archive:
            return {key: archive[key] for key in archive.files}
    except Exception as error:  # zipfile, zlib and NumPy each raise their own kinds
        raise FileError(
            f"{name!r} is damaged or is not an .npz of plain arrays ({error}). "
            "Write it again, with numpy.savez for data or .save() for gradients."
        ) from error


def write_stored(path: Path, manifest: Mapping[str, Any], arrays: Mapping[str, ndarray]) -> None:
    """Writes the whole file or, on any failure, leaves what was there."""
    name = os.fspath(path)
    partial = f"{name}.{uuid.uuid4().hex}.partial"
    members: dict[str, Any] = {_MANIFEST: np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays}
    try:
        with open(partial, "wb") as file:
            np.savez(file, **members)
        os.replace(partial, name)
    except OSError as error:
        raise FileError(f"Cannot write {name!r}: {error.strerror}. Choose a file in a writable folder.") from error
    finally:
        with contextlib.suppress(OSError):
            os.remove(partial)


def read_stored(path: Path, kind: str, newest: int) -> tuple[dict[str, Any], dict[str, ndarray]]:
    arrays = read_arrays(path)
    name = os.fspath(path)
    try:
        manifest = json.loads(arrays.pop(_MANIFEST).tobytes())
        found, version = manifest["format"], int(manifest["version"])
    except (KeyError, TypeError, ValueError):
        raise FileError(f"{name!r} was not written by legacy-grads. Open plain arrays with numpy.load.") from None
    if found != kind or version > newest:
        raise FileError(
            f"{name!r} has the format {found!r}, version {version}; this release reads {kind!r} up to version "
            f"{newest}. Upgrade legacy-grads."
        )
    return manifest, arrays
