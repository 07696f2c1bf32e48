"""Reading and writing `.npz` files, with nothing pickled."""

from __future__ import annotations

import contextlib
import json
import math
import os
import zipfile
from typing import Any, Callable, Iterator, Mapping, Union

import numpy as np
from numpy import ndarray

from ..errors import Error, FileError
from .protected import ARCHIVE, MANIFEST, FileKind, may_replace
from .writing import writable_status, written_whole

Path = Union[str, "os.PathLike[str]"]
_HOLD_DATA = ("legacy-grads snapshot", "legacy-grads training")  # so only their owner may read them
_MOST_MANIFEST_BYTES = 2**28
_REWRITE = "Restore it from a copy, or write it again."
_GIB = 2**30
_LIMIT_VARIABLE, _DEFAULT_LIMIT_GIB = "LEGACY_GRADS_MAX_GIB", 4.0


def read_arrays(path: Path) -> dict[str, ndarray]:
    with _archive(path, "Write it again with numpy.savez.") as archive:
        return _members(archive, _declared_sizes(archive))


def read_stored(
    path: Path, kind: str, newest: int, *, limited: bool = False, whole: bool = True
) -> tuple[dict[str, Any], dict[str, ndarray]]:
    """The manifest and, if `whole`, the arrays. None is read until the format, and with `limited` the size, passes."""
    name = os.fspath(path)
    with _archive(path, _REWRITE) as archive:
        sizes = _declared_sizes(archive)
        if limited:
            _require_within_limit(name, sum(sizes.values()))
        manifest = _manifest(archive, sizes.pop(MANIFEST, None), name)
        found, version = manifest["format"], manifest["version"]
        if found != kind:
            raise FileError(
                f"{name!r} has the format {found!r}, not {kind!r}. "
                "Open saved gradients and histories with lg.load, and check a snapshot with lg.verify."
            )
        if version > newest:
            raise FileError(
                f"{name!r} has the newer format version {version}; this release reads {kind!r} up to version "
                f"{newest}. Upgrade legacy-grads."
            )
        return manifest, _members(archive, sizes if whole else ())


def read_member(path: Path, key: str) -> ndarray:
    """Of a file that `read_stored` has accepted."""
    with opened(path) as read:
        return read(key)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Callable[[str], ndarray]]:
    """The same for many members. To open a file takes as long as its list of members is."""
    name = _existing(path)
    with _refusing_damage(name, _REWRITE):
        archive = zipfile.ZipFile(name)

    def read(key: str) -> ndarray:
        with _refusing_damage(name, _REWRITE):
            return _members(archive, [key])[key]

    with archive:
        yield read


def format_of(path: Path) -> str:
    with _archive(path, _REWRITE) as archive:
        return _manifest(archive, _declared_sizes(archive).get(MANIFEST), os.fspath(path))["format"]


def _manifest(archive: zipfile.ZipFile, size: int | None, name: str) -> dict[str, Any]:
    try:
        if size is None or size > _MOST_MANIFEST_BYTES:
            raise ValueError
        manifest = json.loads(_members(archive, [MANIFEST])[MANIFEST].tobytes())
        return {**manifest, "format": str(manifest["format"]), "version": int(manifest["version"])}
    except (KeyError, TypeError, ValueError):
        raise FileError(f"{name!r} was not written by legacy-grads. Open plain arrays with numpy.load.") from None


def write_stored(path: Path, manifest: Mapping[str, Any], arrays: Mapping[str, ndarray]) -> None:
    members: dict[str, Any] = {MANIFEST: np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays}
    require_writable(path)
    with written_whole(path, is_private=manifest["format"] in _HOLD_DATA) as file:
        np.savez(file, **members)


@contextlib.contextmanager
def stored_in_parts(path: Path, manifest: Mapping[str, Any]) -> Iterator[Callable[[str, ndarray], None]]:
    """Gives a function that adds one array. The manifest is written last, so it may grow meanwhile."""
    require_writable(path)
    writing = written_whole(path, is_private=manifest["format"] in _HOLD_DATA)
    with writing as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def add(key: str, array: ndarray) -> None:
            with archive.open(key + ".npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)

        yield add
        add(MANIFEST, np.frombuffer(json.dumps(manifest).encode(), np.uint8))


def require_writable(path: Path, *inputs: object, output: FileKind = ARCHIVE) -> None:
    """Refuses a wrong path for a result. `inputs` are what the work reads: those that are paths or specs count."""
    name = os.fspath(path)
    old = writable_status(name)
    if old is None or not os.path.isfile(name):
        return
    inputs += tuple(getattr(each, "labels", None) for each in inputs)  # a data file may come with a second one
    for each in (os.fspath(each) for each in inputs if isinstance(each, (str, os.PathLike))):
        files = filter(os.path.exists, (each, each.rpartition(":")[0]))
        if any(os.path.samefile(file, name) for file in files):
            raise FileError(f"Cannot write {name!r}: that would replace the input {each!r}. Choose another file.")
    try:
        is_ours = may_replace(name, output)
    except OSError as error:
        raise FileError(f"Cannot tell what {name!r} holds: {error.strerror}. Choose another file.") from error
    if not is_ours:
        raise FileError(
            f"Cannot write {name!r}: that would replace a file which is no {output.words} of legacy-grads. Choose "
            "another file, or delete it first. A program's own arguments go after `--`."
        )


def _require_within_limit(name: str, size: int) -> None:
    try:
        limit = float(os.environ.get(_LIMIT_VARIABLE, _DEFAULT_LIMIT_GIB))
    except ValueError:
        raise FileError(f"{_LIMIT_VARIABLE} must be a number of GiB. Correct it, or unset it.") from None
    if size > limit * _GIB:
        raise FileError(
            f"{name!r} declares {size / _GIB:.3g} GiB of arrays, over the size limit of {limit:g} GiB. "
            f"If you trust the file, set {_LIMIT_VARIABLE}={math.ceil(size / _GIB)}."
        )


@contextlib.contextmanager
def _archive(path: Path, fix: str) -> Iterator[zipfile.ZipFile]:
    name = _existing(path)
    with _refusing_damage(name, fix), zipfile.ZipFile(name) as archive:
        yield archive


def _existing(path: Path) -> str:
    name = os.fspath(path)
    if not os.path.isfile(name):
        raise FileError(f"There is no file {name!r}. Check the path.")
    return name


@contextlib.contextmanager
def _refusing_damage(name: str, fix: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each raise their own kinds
        raise FileError(
            f"{name!r} is truncated or damaged, or is not an .npz of plain arrays ({error}). {fix}"
        ) from error


def _declared_sizes(archive: zipfile.ZipFile) -> dict[str, int]:
    """NumPy sets aside what an array's header declares, whatever the file holds."""
    sizes = {}
    for member in archive.infolist():
        with archive.open(member) as file:
            is_first_version = np.lib.format.read_magic(file) == (1, 0)
            if not is_first_version and int.from_bytes(file.peek(4)[:4], "little") > 2**20:  # type: ignore[attr-defined]
                raise ValueError(f"the header of {member.filename} is too long")
            read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
            shape, _, dtype = read(file)
        size = max(dtype.itemsize, 1)
        for length in shape:
            size *= abs(length)
        sizes[member.filename[: -len(".npy")]] = size
    return sizes


def _members(archive: zipfile.ZipFile, keys: Any) -> dict[str, ndarray]:
    arrays = {}
    for key in keys:
        with archive.open(key + ".npy") as file:
            arrays[key] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays
