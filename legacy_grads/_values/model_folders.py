"""Finds the models in a folder. A folder may also be one model: a SavedModel, or the checkpoints of one training."""

from __future__ import annotations

import os
from typing import Iterator, NamedTuple

from ..errors import FileError
from . import model_files

_KERAS_ENDINGS = (".h5", ".hdf5", ".keras")
_ENDINGS = (*_KERAS_ENDINGS, ".pb", ".graphdef")
# These may be models too, but a program is not run unasked, and the others need their weights named.
_DOUBTFUL = (".py", ".json", ".pbtxt")


class FolderContents(NamedTuple):
    models: list[str]
    left_out: list[str]


def holds_many(path: str) -> bool:
    if not os.path.isdir(path) or model_files.saved_model_file(path):
        return False
    names = _names_in(path)
    if any(name.lower().endswith(_KERAS_ENDINGS) for name in names):
        return True
    if model_files.resolved(path) != path:
        return not all(name.isdigit() for name in names if os.path.isdir(os.path.join(path, name)))
    checkpoints = _checkpoints_in(path)
    if checkpoints and "checkpoint" in names:
        return False
    return len(checkpoints) != 1 or len(contents_of(path).models) > 1


def contents_of(folder: str) -> FolderContents:
    """The models in a folder and in those inside it, in the order of their paths."""
    found = sorted(_walk(folder, {os.path.realpath(folder)}))
    return FolderContents(
        [path for path, is_model in found if is_model], [path for path, is_model in found if not is_model]
    )


def _walk(folder: str, around: set[str]) -> Iterator[tuple[str, bool]]:
    yield from ((prefix, True) for prefix in _checkpoints_in(folder))
    for name in _names_in(folder):
        path = os.path.join(folder, name)
        if not os.path.isdir(path):
            if name.lower().endswith(_ENDINGS + _DOUBTFUL) or model_files.is_hdf5(path):
                yield path, not name.lower().endswith(_DOUBTFUL)
        elif _is_one_model(path):
            yield path, True
        elif os.path.realpath(path) not in around:  # a link may lead back up
            yield from _walk(path, around | {os.path.realpath(path)})


def _is_one_model(folder: str) -> bool:
    is_candidate = model_files.saved_model_file(model_files.resolved(folder)) or _checkpoints_in(folder)
    return bool(is_candidate) and not holds_many(folder)


def _checkpoints_in(folder: str) -> list[str]:
    paths = (os.path.join(folder, name) for name in _names_in(folder) if ".ckpt" in name or name.endswith(".index"))
    return sorted(set(filter(None, map(model_files.checkpoint_prefix, filter(os.path.isfile, paths)))))


def _names_in(folder: str) -> list[str]:
    """The folder's entries, without hidden ones such as the ._model.h5 that macOS leaves beside a model."""
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".") and name != "__pycache__"]
    except OSError as error:
        raise FileError(f"Cannot read the folder {folder!r}: {error.strerror}. Check its rights.") from error


def stem_of(path: str) -> str:
    """The path without the ending of a model's file, so that a model and its conversion share it."""
    stem, ending = os.path.splitext(path)
    return stem if ending.lower() in (*_ENDINGS, *_DOUBTFUL, ".meta", ".index") else path
