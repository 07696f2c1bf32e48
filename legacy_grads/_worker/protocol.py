"""Messages on a byte stream: a JSON header, and then each array as `.npy` bytes. Nothing is pickled."""

from __future__ import annotations

import io
import json
import struct
from typing import IO, Any, Mapping

import numpy as np
from numpy import ndarray

from .._values.gradients import Gradients, from_manifest, manifest_of
from .._values.selectors import Output, Selector
from ..errors import RequestError

_LENGTH = struct.Struct(">Q")


def send(stream: IO[bytes], message: Any) -> None:
    arrays: list[ndarray] = []
    header = json.dumps([_encoded(message, arrays), len(arrays)]).encode()
    _write(stream, header)
    for array in arrays:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        _write(stream, buffer.getbuffer())
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """The next message. Raises EOFError if the stream ends first."""
    body, count = json.loads(_read(stream))
    return _decoded(body, [np.load(io.BytesIO(_read(stream)), allow_pickle=False) for _ in range(count)])


def _write(stream: IO[bytes], data: bytes | memoryview) -> None:
    stream.write(_LENGTH.pack(len(data)))
    stream.write(data)


def _read(stream: IO[bytes]) -> bytes:
    (length,) = _LENGTH.unpack(_exactly(stream, _LENGTH.size))
    return _exactly(stream, length)


def _exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) != size:
        raise EOFError
    return data


def _encoded(value: Any, arrays: list[ndarray]) -> Any:
    """JSON's own scalars stand for themselves; all else is a pair of a tag and its content."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, Gradients):
        return ["gradients", [manifest_of(value), _encoded(value.to_list(), arrays)]]
    if isinstance(value, Selector):
        return ["selector", [value.kind, value.globs]]
    if isinstance(value, Output):
        return ["output", _encoded((value.index, value.layer, value.logits), arrays)]
    if isinstance(value, Mapping):
        return ["dict", [[_encoded(key, arrays), _encoded(item, arrays)] for key, item in value.items()]]
    if isinstance(value, (list, tuple)):
        return ["list" if isinstance(value, list) else "tuple", [_encoded(item, arrays) for item in value]]
    if hasattr(value, "__array__") or hasattr(value, "toarray"):
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.kind == "O":
            array = np.array(array.tolist())
        if array.dtype.kind != "O":
            arrays.append(array)
            return ["array", len(arrays) - 1]
    raise RequestError(
        f"A {type(value).__name__} cannot be sent to another process. Return it from the model's function, "
        "in a dict of lg.gradients arguments."
    )


def _decoded(value: Any, arrays: list[ndarray]) -> Any:
    if not isinstance(value, list):
        return value
    tag, content = value
    if tag == "array":
        return arrays[content]
    if tag == "gradients":
        return from_manifest(content[0], _decoded(content[1], arrays))
    if tag == "selector":
        return Selector(content[0], tuple(content[1]))
    if tag == "output":
        return Output(*_decoded(content, arrays))
    if tag == "dict":
        return {_decoded(key, arrays): _decoded(item, arrays) for key, item in content}
    items = [_decoded(item, arrays) for item in content]
    return items if tag == "list" else tuple(items)
