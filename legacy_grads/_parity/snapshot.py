"""The old side in a file: its data, weights, gradients and trace. The old stack is not needed again."""

from __future__ import annotations

import os
from typing import Any, Callable, Mapping

import numpy as np
from numpy import ndarray

from .._values import codec, files
from .._values.gradients import Gradients
from .._worker.subjects import DATA
from ..errors import FileError, ModelError
from . import nearby, tolerance
from .comparison import LiveSide, OldSide, start_at
from .records import IN_CODE, Outline, SharedData, Trace

_FORMAT = "legacy-grads snapshot"
_VERSION = 1
ENTRIES_PER_TENSOR = 2**13
_ENTRIES_NEARBY = 512
# An entry that was not sampled may be off by this many times what nearby weights move its tensor.
_UNSAMPLED_SLACK = 2.0


def write(side: LiveSide, path: files.Path) -> Gradients:
    side.start_gradients()
    gradients = side.gradients()
    broken = [key for key, array in gradients.items() if not np.isfinite(array).all()]
    if broken or not np.isfinite(gradients.target):
        raise ModelError(
            f"The {f'gradient by {broken[0]!r}' if broken else 'target'} is NaN or infinite, which never agrees with "
            "anything. Record on data and weights that give finite numbers."
        )
    side.start_trace()
    content = {
        "data": side.data and side.data.as_stored(),
        "outline": side.outline.as_stored(),
        "weights": side.weights,
        "given": {
            key: value if codec.can_encode(value) else IN_CODE for key, value in side.given.items() if key not in DATA
        },
        "entries_per_row": side.entries_per_row,
        "notes": side.notes,
        "gradients": gradients,
        "trace": side.trace().as_stored(),
        "nearby": _sampled_nearby(side, gradients),
    }
    arrays: list[ndarray] = []
    manifest = {"format": _FORMAT, "version": _VERSION, "content": codec.encoded(content, arrays)}
    files.write_stored(path, manifest, {f"array_{i}": array for i, array in enumerate(arrays)})
    return gradients


def _sampled_nearby(side: LiveSide, gradients: Gradients) -> dict[str, ndarray]:
    """For each gradient, a row of sampled entries for each nearby point."""
    rows: dict[str, list[ndarray]] = {key: [] for key in gradients}
    for weights, data in nearby.points(side.weights, side.data):
        for key, array in start_at(side.peer, weights, data)().items():
            rows[key].append(array.ravel()[_sampled(array.size)])
    return {key: np.stack(found) for key, found in rows.items()}


def _sampled(size: int) -> ndarray:
    return np.arange(size) if size <= _ENTRIES_NEARBY else np.random.RandomState(0).randint(0, size, _ENTRIES_NEARBY)


class Snapshot(OldSide):
    def __init__(self, path: files.Path) -> None:
        manifest, arrays = files.read_stored(path, _FORMAT, _VERSION, limited=True)
        try:
            content = codec.decoded(manifest["content"], [arrays[f"array_{i}"] for i in range(len(arrays))])
            self.data = content["data"] and SharedData.from_stored(content["data"])
            self.outline, self.weights = Outline.from_stored(content["outline"]), content["weights"]
            self.given, self.notes = content["given"], content["notes"]
            self.entries_per_row = int(content["entries_per_row"])
            self._gradients: Gradients = content["gradients"]
            self._trace, self._nearby = Trace.from_stored(content["trace"] or {}), content["nearby"]
            self.label = str(self._gradients.runtime)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise FileError(f"{os.fspath(path)!r} is damaged ({error!r}). Record it again.") from error

    def gradients(self) -> Gradients:
        return self._gradients

    def trace(self) -> Trace:
        return self._trace

    def nearby_gaps(
        self, point: tuple[int, Any, Any], new: Callable[[], Mapping[str, ndarray]], at_start: Mapping[str, ndarray]
    ) -> dict[str, ndarray]:
        found = {}
        for key, array in new().items():
            movement = nearby.gaps(at_start[key], array).max()
            gaps = np.where(
                nearby.gaps(self._gradients[key], at_start[key]) <= _UNSAMPLED_SLACK * movement, 0, np.nan
            ).ravel()
            at = _sampled(array.size)
            gaps[at] = nearby.gaps(self._nearby[key][point[0]], array.ravel()[at], tolerance.largest(array))
            found[key] = gaps.reshape(array.shape)
        return found
