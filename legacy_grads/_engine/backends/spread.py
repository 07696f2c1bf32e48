"""Runs one chunk on each replica of a strategy. Every worker ends up with the outcomes of all."""

from __future__ import annotations

import zlib
from typing import Any, Sequence

import numpy as np

from ..._keras.replicas import Replicas
from ..._values import codec, nest
from ..._values.batch import Batch
from ..._values.framework_types import Function
from ...errors import DataError, ModelError
from .interface import ChunkResult, FlatProgram, Layout


def run(program: FlatProgram, replicas: Replicas, chunks: Sequence[Batch]) -> list[tuple[ChunkResult, Layout]]:
    """`program` is the result of `on_replicas`. There may be fewer chunks than replicas."""
    first = replicas.worker * replicas.local_count
    ours = list(chunks[first : first + replicas.local_count])
    width = len(nest.leaves(program.structure))

    def locally() -> list[Any]:
        padded = ours + ours[-1:] * (replicas.local_count - len(ours))
        return program.run(nest.leaves(padded))[: width * len(ours)] if ours else []

    replicas.require_alike(program.layout.keys, width)
    arrays = locally() if replicas.workers == 1 else _with_other_workers(locally, replicas, chunks)
    return [(program.packed(arrays[at : at + width]), program.layout) for at in range(0, len(arrays), width)]


def _with_other_workers(locally: Function, replicas: Replicas, chunks: Sequence[Batch]) -> list[Any]:
    """A failure is passed on too, or the others would wait for ever."""
    message: dict[str, Any] = {"data": _checksum(chunks)}
    failure = None
    try:
        message["arrays"] = list(map(np.asarray, locally()))
    except Exception as error:
        failure = error
    answers = list(map(codec.from_bytes, replicas.exchanged(codec.to_bytes(message))))
    if any(answer["data"] != message["data"] for answer in answers):
        raise DataError(
            "The workers were given different data. Give each the same rows in the same order, unshuffled and "
            "unsharded: the call shares them out."
        )
    if failure is not None:
        raise failure
    failed = [number for number, answer in enumerate(answers) if "arrays" not in answer]
    if failed:
        raise ModelError(f"The model failed on worker {failed[0]}. The error is in that worker's log.")
    return [array for answer in answers for array in answer["arrays"]]


def _checksum(chunks: Sequence[Batch]) -> int:
    total = 0
    for array in nest.leaves(list(chunks)):
        total = zlib.crc32(repr(array.tolist()).encode() if array.dtype.kind == "O" else array.tobytes(), total)
    return total
