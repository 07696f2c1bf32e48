"""Reads what `--data` and `--labels` name, into arrays by name."""

from __future__ import annotations

import dataclasses
import os
import re
from typing import Any

import numpy as np
from numpy import ndarray

from ..errors import DataError, FileError, RequestError
from . import tables
from .files import Path, read_arrays
from .names import listed, nearest
from .record import Record

_IMAGES = (".bmp", ".gif", ".jpeg", ".jpg", ".png")
_KINDS = "an .npz, an .npy, a .csv, a .tsv or a folder of images"
_WORDS = {"x": "x|images?|inputs?|features|data|arr_0", "y": "y|labels?|targets?|arr_1"}
SPLITS = ("", "train", "test", "val", "valid", "validation", "dev")


@dataclasses.dataclass(frozen=True)
class DataFiles:
    """A data file with its labels. As a path, it is the data file."""

    data: str
    labels: str

    def __fspath__(self) -> str:
        return self.data


@dataclasses.dataclass(frozen=True)
class Images(Record):
    """Files that the model's side decodes, since the model's input says to which size."""

    folder: str
    files: dict[str, bytes]
    classes: list[str]


def with_labels(data: Path | None, labels: Path | None) -> Path | None:
    if labels is None:
        return data
    if data is None:
        raise RequestError("--labels belongs to a data file. Pass --data too.")
    return DataFiles(os.fspath(data), os.fspath(labels))


def read_data(path: Path) -> dict[str, Any]:
    """A table with a header is one structured array. Labels that were named apart come as `y`."""
    name, labels = os.fspath(path), path.labels if isinstance(path, DataFiles) else None
    found = _read(name)
    if labels is None:
        return found
    columns = getattr(getattr(found.get("x"), "dtype", None), "names", None) or ()
    of_labels = tables.column_called(labels, columns)
    if of_labels is not None:
        rest = [column for column in columns if column != of_labels]
        if not rest:
            raise DataError(f"{name!r} has no column but {labels!r}. Name the file that holds the inputs as --data.")
        return {"x": found["x"][rest], "y": tables.as_matrix(found["x"][[of_labels]])[:, 0]}
    if labels in found and not os.path.isfile(labels):
        return {**_going_with(labels, found), "y": found[labels]}
    if not os.path.isfile(labels):
        hint = nearest(labels, columns or [key for key in found if key != "x"])
        if name.lower().endswith(tables.ENDINGS) and not columns:
            hint = " That table has no header. Name its columns in a first line."
        raise FileError(f"--labels {labels} is no file, and no column or array of {name!r}.{hint}")
    if isinstance(found.get("x"), Images):
        found["x"] = dataclasses.replace(found["x"], classes=[])
    return {**found, "y": _labels_in(labels)}


def role_and_split(name: str) -> tuple[str, str] | None:
    """For an array's name, such as ("x", "train") for `x_train` and for `train_images`."""
    splits = "|".join(SPLITS[1:])
    for role, words in _WORDS.items():
        found = re.fullmatch(f"(?:{words})_?({splits})?|({splits})_?(?:{words})", name.lower())
        if found:
            return role, found.group(1) or found.group(2) or ""
    return None


def _going_with(labels: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """The other arrays. Labels such as `y_test` leave only those of their own split."""
    splits = {key: (role_and_split(key) or ("", ""))[1] for key in arrays}
    others = [key for key in arrays if key not in (labels, "y")]
    return {key: arrays[key] for key in others if not splits[labels] or splits[key] in ("", splits[labels])}


def _labels_in(name: str) -> ndarray:
    found = _read(name)
    if len(found) != 1 and "y" not in found:
        raise DataError(f"{name!r} holds {listed(list(found)) or 'no array'}. Name the labels y, or save them alone.")
    labels = found["y"] if "y" in found else next(iter(found.values()))
    if not name.lower().endswith(tables.ENDINGS):
        return labels
    labels = tables.as_matrix(labels)
    return labels[:, 0] if labels.shape[1] == 1 else labels


def _read(name: str) -> dict[str, Any]:
    if not os.path.exists(name):
        raise FileError(f"There is no file {name!r}. Check the path.")
    try:
        if os.path.isdir(name):
            return _images_in(name)
        if name.lower().endswith(tables.ENDINGS):
            return {"x": tables.read_table(name)}
        with open(name, "rb") as file:
            start = file.read(6)
    except OSError as error:
        raise FileError(f"Cannot read {error.filename!r}: {error.strerror}. Check the file.") from error
    if start == b"\x93NUMPY" or name.lower().endswith(".npy"):
        return {"x": _array_in(name)}
    if name.lower().endswith(".npz") or (start.startswith(b"PK") and not name.lower().endswith((".xlsx", ".zip"))):
        return _without_sparse_parts(name, read_arrays(name))
    fix = "Put it in a folder, and name that." if name.lower().endswith(_IMAGES) else "Save it as one of those."
    raise FileError(f"{name!r} is not {_KINDS}. {fix}")


def _array_in(name: str) -> ndarray:
    try:
        with open(name, "rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # NumPy raises several kinds
        if "allow_pickle" in str(error):
            raise FileError(
                f"{name!r} holds pickled Python objects, such as rows of several lengths. Save an array of numbers."
            ) from error
        raise FileError(f"{name!r} is truncated, or is not an .npy ({error}). Write it with numpy.save.") from error


def _without_sparse_parts(name: str, arrays: dict[str, ndarray]) -> dict[str, ndarray]:
    """`scipy.sparse.save_npz` writes one matrix as several arrays."""
    if not {"format", "shape", "data"} <= set(arrays):
        return arrays
    try:
        from scipy import sparse
    except ImportError:
        raise FileError(f"{name!r} holds a sparse matrix of SciPy's. Install that: pip install scipy") from None
    return {"x": sparse.load_npz(name).tocsr()}


def _images_in(folder: str) -> dict[str, Any]:
    """In the order of their paths. Subfolders are classes, as they are to Keras."""
    files = {}
    for place, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [each for each in folders if not each.startswith((".", "__MACOSX"))]
        for name in names:
            if name.lower().endswith(_IMAGES) and not name.startswith("."):
                with open(os.path.join(place, name), "rb") as file:
                    files[tuple(os.path.relpath(file.name, folder).split(os.sep))] = file.read()
            elif name.lower().endswith((".tif", ".tiff", ".ppm", ".pgm", ".webp", ".heic")):
                raise FileError(f"{os.path.join(place, name)!r} is not {', '.join(_IMAGES)}. Convert it to PNG.")
    if not files:
        raise FileError(f"The folder {folder!r} holds no image ({', '.join(_IMAGES)}). Name {_KINDS}.")
    paths = sorted(files)
    is_by_class = all(len(path) > 1 for path in paths)
    entries = sorted(each for each in os.listdir(folder) if not each.startswith((".", "__MACOSX")))
    classes = [entry for entry in entries if is_by_class and os.path.isdir(os.path.join(folder, entry))]
    images = Images(folder, {"/".join(path): files[path] for path in paths}, classes if len(classes) > 1 else [])
    return {"x": images, "y": np.array([classes.index(path[0]) for path in paths])} if images.classes else {"x": images}
