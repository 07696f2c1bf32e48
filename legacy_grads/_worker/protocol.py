"""Messages on a byte stream: a JSON header, and then each array as `.npy` bytes."""

from __future__ import annotations

import json
import struct
from typing import IO, Any, NamedTuple

import numpy as np
from numpy import ndarray

from .._values.codec import decoded, encoded

# A worker's first bytes. What comes before them, such as a login banner, is not ours.
GREETING = b"\0legacy-grads worker\n"
_LENGTH = struct.Struct(">Q")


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
        np.lib.format.write_array(pipe, array, allow_pickle=False)
    stream.flush()


def send(stream: IO[bytes], message: Any) -> None:
    write(stream, pack(message))


def receive(stream: IO[bytes]) -> Any:
    """The next message. Raises EOFError if the stream ends first."""
    pipe = Pipe(stream)
    (length,) = _LENGTH.unpack(pipe.read(_LENGTH.size))
    body, count = json.loads(pipe.read(length))
    return decoded(body, [np.lib.format.read_array(pipe, allow_pickle=False) for _ in range(count)])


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

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._stream.write(rest) :]
