"""Nested values as JSON and a list of arrays, for the wire and for snapshots. Nothing is pickled."""

from __future__ import annotations

import io
import json
from typing import Any, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..errors import RequestError
from . import sparse
from .gradients import Gradients, arrays_of, from_manifest, manifest_of
from .record import Record
from .selectors import Output, Selector


class Frame:
    """What is left of a DataFrame where there is no pandas: its columns by name, or all as one array."""

    def __init__(self, columns: Sequence[Any], values: Sequence[ndarray]) -> None:
        self.columns = list(columns)
        self._values = values
        self.shape = (len(values[0]) if len(values) else 0, len(values))

    def __getitem__(self, name: Any) -> ndarray:
        return self._values[self.columns.index(name)]

    def __array__(self, dtype: Any = None, copy: Any = None) -> ndarray:
        return np.asarray(np.stack(self._values, 1), dtype)


def encoded(value: Any, arrays: list[ndarray]) -> Any:
    """JSON's own scalars stand for themselves; all else is a pair of a tag and its content."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, bytes):
        return ["bytes", encoded(np.frombuffer(value, np.uint8), arrays)]
    if isinstance(value, Gradients):
        return ["gradients", [manifest_of(value), encoded(arrays_of(value), arrays)]]
    if isinstance(value, Selector):
        return ["selector", [value.kind, value.globs]]
    if isinstance(value, Output):
        return ["output", encoded((value.index, value.layer, value.logits), arrays)]
    if isinstance(value, Record):
        return ["record", [value.tag, encoded(vars(value), arrays)]]
    if sparse.is_sparse(value):
        return ["sparse", encoded(tuple(sparse.entries_of(value, "The data")), arrays)]
    if isinstance(value, Mapping):
        return ["dict", [[encoded(key, arrays), encoded(item, arrays)] for key, item in value.items()]]
    if isinstance(value, (list, tuple, range)):
        return ["tuple" if isinstance(value, tuple) else "list", [encoded(item, arrays) for item in value]]
    if hasattr(value, "columns") and hasattr(value, "iloc"):
        columns = [value.iloc[:, at] for at in range(value.shape[1])]
        return ["frame", encoded([list(map(str, value.columns)), columns], arrays)]
    is_variable = hasattr(value, "assign")
    if (hasattr(value, "__array__") or hasattr(value, "toarray")) and not is_variable:
        array = _plain_array(value)
        if array is not None:
            arrays.append(array)
            return ["array", len(arrays) - 1]
    raise RequestError(
        f"A {type(value).__name__} cannot be sent to another process. Pass arrays, names and selectors; or return it "
        "from the model's function, in a dict of lg.gradients arguments."
    )


def _plain_array(value: Any) -> ndarray | None:
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        array = np.array(array.tolist()) if array.dtype.kind == "O" else array
    except (TypeError, ValueError, NotImplementedError):  # a symbolic tensor, or rows of several lengths
        return None
    if array.dtype.name == "bfloat16":  # .npy has no name for it
        return array.astype(np.float32)
    return None if array.dtype.kind == "O" else array


def can_encode(value: Any) -> bool:
    try:
        encoded(value, [])
    except RequestError:
        return False
    return True


def decoded(value: Any, arrays: Sequence[ndarray]) -> Any:
    if not isinstance(value, list):
        return value
    tag, content = value
    if tag == "array":
        return arrays[content]
    if tag == "bytes":
        return decoded(content, arrays).tobytes()
    if tag == "gradients":
        return from_manifest(content[0], decoded(content[1], arrays))
    if tag == "selector":
        return Selector(content[0], tuple(content[1]))
    if tag == "output":
        return Output(*decoded(content, arrays))
    if tag == "record":
        return Record.by_tag[content[0]](**decoded(content[1], arrays))
    if tag == "sparse":
        return sparse.Entries(*decoded(content, arrays))
    if tag == "frame":
        return Frame(*decoded(content, arrays))
    if tag == "dict":
        return {decoded(key, arrays): decoded(item, arrays) for key, item in content}
    items = [decoded(item, arrays) for item in content]
    return items if tag == "list" else tuple(items)


def to_bytes(value: Any) -> bytes:
    arrays: list[ndarray] = []
    header = json.dumps(encoded(value, arrays)).encode()
    file = io.BytesIO()
    np.savez(file, np.frombuffer(header, np.uint8), *arrays)
    return file.getvalue()


def from_bytes(data: bytes) -> Any:
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        header, *arrays = (stored[f"arr_{at}"] for at in range(len(stored.files)))
    return decoded(json.loads(header.tobytes()), arrays)
