"""Keeps the files that `migrate --write` replaces, and puts them back."""

from __future__ import annotations

import hashlib
import json
import os
import shlex
import zipfile
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple, Sequence

from .._values.writing import written_whole
from ..errors import FileError

FOLDER = ".legacy-grads-undo"
_FORMAT, _VERSION = "legacy-grads undo", 1
_MANIFEST = "manifest.json"


class Original(NamedTuple):
    path: Path
    content: bytes
    rewrite: str  # the digest of what replaced it


class Restored(NamedTuple):
    path: Path
    edited_copy: Path | None  # where the user's later edits of the rewrite are now


def keep(rewrites: Mapping[Path, bytes]) -> Path:
    """Stores the files as they are, in a new archive in the folder that they share. Returns that folder."""
    paths = {Path(os.path.realpath(path)): content for path, content in rewrites.items()}
    project = Path(os.path.commonpath([os.path.realpath(path.parent) for path in rewrites]))
    folder = project / FOLDER
    try:
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise FileError(
            f"The originals cannot be kept in {folder}: {error.strerror}. So nothing was rewritten. Make that folder "
            "writable, or migrate each project by itself."
        ) from error
    originals = [Original(path, path.read_bytes(), _digest(content)) for path, content in paths.items()]
    try:
        _write(folder / f"{max(map(_number, _archives_in(folder)), default=0) + 1}.zip", originals)
    finally:
        _remove_if_empty(folder)
    return project


def how_to(given: Sequence[Path | str]) -> str:
    """A sentence for a message."""
    words = " ".join(shlex.quote(os.fspath(path)) for path in given)
    return f"To get the old code back: legacy-grads migrate --undo {words}"


def can_undo(given: Sequence[Path]) -> bool:
    tops = [Path(os.path.realpath(path)) for path in given]
    return any(_is_meant(each, archive, tops) for archive in _archives_near(given) for each in _read(archive))


def undo(given: Sequence[Path]) -> list[Restored]:
    """Takes back the last rewrite that touched any of the paths, as far as it lies in them."""
    tops = [Path(os.path.realpath(path)) for path in given]
    for archive in sorted(set(_archives_near(given)), key=lambda each: (each.stat().st_mtime, _number(each)))[::-1]:
        written, originals = archive.stat(), _read(archive)
        chosen = [each for each in originals if _is_meant(each, archive, tops)]
        if not chosen:
            continue
        restored = list(map(_restore, chosen))
        if chosen == originals:
            archive.unlink()
            _remove_if_empty(archive.parent)
        else:
            _write(archive, [each for each in originals if each not in chosen])
            os.utime(archive, ns=(written.st_atime_ns, written.st_mtime_ns))
        return restored
    raise FileError(f"There is nothing to undo in {', '.join(map(str, given))}. Name what `migrate --write` rewrote.")


def _is_meant(original: Original, archive: Path, tops: Sequence[Path]) -> bool:
    """A file outside the given folders was reached by a link. It counts only if it is just as we left it."""
    if any(top in (original.path, *original.path.parents) for top in tops):
        return True
    is_untouched = original.path.is_file() and _digest(original.path.read_bytes()) == original.rewrite
    return is_untouched and any(top in archive.parents for top in tops)


def _restore(original: Original) -> Restored:
    path, edited_copy = original.path, None
    content = path.read_bytes() if path.exists() else None
    if content is not None and content != original.content and _digest(content) != original.rewrite:
        edited_copy = path.with_name(f"{path.name}.edited")
        while os.path.lexists(edited_copy):
            edited_copy = edited_copy.with_name(f"{edited_copy.name}.edited")
        with written_whole(edited_copy, is_private=True) as file:
            file.write(content)
    if content != original.content:
        path.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(path) as file:
            file.write(original.content)
    return Restored(path, edited_copy)


def _archives_near(given: Sequence[Path]) -> Iterator[Path]:
    for path in given:
        for start in (Path(os.path.realpath(path)), Path(os.path.realpath(path.parent), path.name)):
            for parent in start.parents:
                yield from _archives_in(parent / FOLDER)
        for folder, names, _ in os.walk(os.path.realpath(path)):
            if FOLDER in names:
                yield from _archives_in(Path(folder, FOLDER))


def _archives_in(folder: Path) -> list[Path]:
    return [each for each in folder.glob("*.zip") if each.stem.isdecimal() and os.access(each, os.R_OK)]


def _number(archive: Path) -> int:
    return int(archive.stem)


def _write(archive: Path, originals: Sequence[Original]) -> None:
    """Paths are relative, so that the project can be moved."""
    files = [{"path": os.path.relpath(each.path, archive.parents[1]), "rewrite": each.rewrite} for each in originals]
    with written_whole(archive, is_private=True) as file, zipfile.ZipFile(file, "w") as members:
        members.writestr(_MANIFEST, json.dumps({"format": _FORMAT, "version": _VERSION, "files": files}))
        for at, original in enumerate(originals):
            members.writestr(str(at), original.content)


def _read(archive: Path) -> list[Original]:
    try:
        with zipfile.ZipFile(archive) as members:
            manifest = json.loads(members.read(_MANIFEST))
            if manifest["version"] > _VERSION:
                raise FileError(f"{archive} has a newer format than this release reads. Upgrade legacy-grads.")
            return [
                Original(
                    Path(os.path.realpath(archive.parents[1] / file["path"])), members.read(str(at)), file["rewrite"]
                )
                for at, file in enumerate(manifest["files"])
            ]
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise FileError(f"{archive} is damaged ({error}). Restore it from a copy, or delete it.") from error


def _remove_if_empty(folder: Path) -> None:
    if os.listdir(folder) == [".gitignore"]:
        (folder / ".gitignore").unlink()
        folder.rmdir()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
