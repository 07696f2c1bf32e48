"""Messages on a byte stream: a JSON header, and then each array as `.npy` bytes."""

from __future__ import annotations

import functools
import io
import json
import struct
from typing import IO, Any, NamedTuple

import numpy as np
from numpy import ndarray

from .._values.codec import decoded, encoded

# A worker's first bytes. What comes before them, such as a login banner, is not ours.
GREETING = b"\0legacy-grads worker\n"
# What the caller answers when the worker asks for its next batch.
BATCH, ABANDON = "batch", "abandon"
# The request that lets a service go on, after it has handed back a result in the middle of its work.
RESUME = "resume"
_LENGTH = struct.Struct(">Q")
_NPY_START = struct.Struct("<8sH")  # the magic string with the version, and the length of the header


class Packet(NamedTuple):
    header: bytes
    arrays: list[ndarray]


def pack(message: Any) -> Packet:
    """Raises for what cannot travel, before any byte is sent."""
    arrays: list[ndarray] = []
    return Packet(json.dumps([encoded(message, arrays), len(arrays)]).encode(), arrays)


def write(stream: IO[bytes], packet: Packet) -> None:
    pipe = Pipe(stream)
    pipe.write(_LENGTH.pack(len(packet.header)) + packet.header)
    for array in packet.arrays:
        if array.flags.c_contiguous:
            pipe.write(_npy_header(array.dtype, array.shape))
            pipe.write(_bytes_in(array))
        else:
            np.lib.format.write_array(pipe, array, version=(1, 0), allow_pickle=False)
    stream.flush()


def send(stream: IO[bytes], message: Any) -> None:
    write(stream, pack(message))


def receive(stream: IO[bytes]) -> Any:
    """The next message. Raises EOFError if the stream ends first."""
    pipe = Pipe(stream)
    (length,) = _LENGTH.unpack(pipe.read(_LENGTH.size))
    body, count = json.loads(pipe.read(length))
    return decoded(body, [_read_array(pipe) for _ in range(count)])


def _read_array(pipe: Pipe) -> ndarray:
    _, length = _NPY_START.unpack(pipe.read(_NPY_START.size))
    shape, is_transposed, dtype = _npy_facts(pipe.read(length))
    array = np.empty(shape[::-1] if is_transposed else shape, dtype)
    pipe.read_into(_bytes_in(array))
    return array.T if is_transposed else array


# NumPy takes longer to write or parse a header than a small array takes to cross. The same ones come again and again.
@functools.lru_cache(maxsize=4096)
def _npy_header(dtype: Any, shape: tuple[int, ...]) -> bytes:
    file = io.BytesIO()
    facts = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, facts)
    return file.getvalue()


@functools.lru_cache(maxsize=4096)
def _npy_facts(header: bytes) -> tuple[tuple[int, ...], bool, Any]:
    facts = np.lib.format.read_array_header_1_0(io.BytesIO(struct.pack("<H", len(header)) + header))
    if facts[2].hasobject:
        raise ValueError("An array of objects would need pickle.")
    return facts


def _bytes_in(array: ndarray) -> memoryview:
    return (array.reshape(-1).view(np.uint8) if array.nbytes else np.empty(0, np.uint8)).data


class Pipe:
    """Reads and writes all that is asked. NumPy sees no file here, so it moves an array in pieces, with no copy."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def read(self, size: int = 0) -> bytes:
        parts = []
        while size:
            parts.append(self._stream.read(size))
            if not parts[-1]:
                raise EOFError
            size -= len(parts[-1])
        return b"".join(parts)

    def read_into(self, rest: memoryview) -> None:
        while rest:
            count = self._stream.readinto(rest)  # type: ignore[attr-defined]
            if not count:
                raise EOFError
            rest = rest[count:]

    def write(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._stream.write(rest) :]
