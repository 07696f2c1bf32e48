"""Writes TensorBoard's event files with TensorBoard's own code, so it needs no mode, graph or session."""

from __future__ import annotations

import os
import time
from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from .._values.files import Path
from ..errors import FileError, StackError

# A run of its own: TensorBoard follows only one growing file in a folder, and Keras's callback writes one too.
_RUN = "gradients"
_BINS = 30


class EventFile:
    def __init__(self, log_dir: Path) -> None:
        self._folder = os.path.join(os.path.abspath(os.path.expanduser(log_dir)), _RUN)
        self._path: str | None = None
        if "://" in os.fspath(log_dir):
            raise FileError(f"log_dir={os.fspath(log_dir)!r} is not a local folder. Log to one, and copy it.")
        _tensorboard()

    def open(self) -> None:
        """Starts a file, unless ours is still the folder's last. Raises if the folder cannot be written."""
        try:
            os.makedirs(self._folder, exist_ok=True)
            newest = max((name for name in os.listdir(self._folder) if "tfevents" in name), default="")
        except OSError as error:
            raise self._unwritable(error) from error
        if self._path != os.path.join(self._folder, newest):
            self._path = os.path.join(self._folder, f"events.out.tfevents.{time.time():.6f}.{os.getpid()}")
            self._append(file_version="brain.Event:2")

    def write(self, step: int, scalars: Mapping[str, float], histograms: Mapping[str, ndarray]) -> None:
        self.open()
        values: list[dict[str, Any]] = [{"tag": tag, "simple_value": _float32(value)} for tag, value in scalars.items()]
        finite = {tag: array[np.isfinite(array)] for tag, array in histograms.items()}
        values += [{"tag": tag, "histo": _histogram(array)} for tag, array in finite.items() if array.size]
        self._append(step=step, summary={"value": values})

    def _append(self, **fields: Any) -> None:
        assert self._path is not None
        event_class, writer_class = _tensorboard()
        try:
            with open(self._path, "ab") as file:
                writer_class(file).write(event_class(wall_time=time.time(), **fields).SerializeToString())
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> FileError:
        return FileError(f"Cannot write to {self._folder!r}: {error.strerror}. Choose a log_dir that can be written.")


def _tensorboard() -> tuple[Any, Any]:
    try:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter
    except ImportError:
        raise StackError(
            "log_dir needs TensorBoard, which the extra legacy-grads[tensorboard] brings. "
            "Install it with: pip install tensorboard"
        ) from None
    return Event, RecordWriter


def _float32(value: float) -> float:
    return value if not abs(value) > float(np.finfo(np.float32).max) else value * np.inf


def _histogram(values: ndarray) -> dict[str, Any]:
    values = values.astype(np.float64)
    least, most = float(values.min()), float(values.max())
    with np.errstate(over="ignore", invalid="ignore"):
        limits = np.unique(least * np.linspace(1, 0, _BINS + 1) + most * np.linspace(0, 1, _BINS + 1)).clip(least, most)
        counts = np.histogram(values, limits)[0] if least < most and len(limits) > 1 else np.array([values.size])
        sums = {"sum": float(values.sum()), "sum_squares": float(np.square(values).sum())}
    buckets = {"bucket_limit": limits[-len(counts) :].tolist(), "bucket": counts.tolist()}
    return {"min": least, "max": most, "num": values.size, **sums, **buckets}
