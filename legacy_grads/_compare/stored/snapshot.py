"""The old side in a file: its data, weights, gradients and trace. The old stack is not needed again."""

from __future__ import annotations

import dataclasses
import os
from typing import Any, Callable, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._values import codec, files
from ..._values.gradients import Gradients, with_arrays
from ..._values.selectors import Selector
from ...errors import FileError, ModelError
from ..records.models import DATA_ARGUMENTS, IN_CODE, Outline, SecondLook, SharedData, Trace
from ..records.operations import OperationTrace
from ..sides import OldModel

_FORMAT = "legacy-grads snapshot"
_VERSION = 3
ENTRIES_PER_TENSOR = 2**13
_OF_VERSION_1 = SecondLook(obstacle="Its snapshot is of version 1, which holds no such result: record it again.")


def write(side: OldModel, path: files.Path) -> Gradients:
    content = content_of(side)
    arrays: list[ndarray] = []
    manifest = {"format": _FORMAT, "version": _VERSION, "content": codec.encoded(content, arrays)}
    files.write_stored(path, manifest, {f"array_{i}": array for i, array in enumerate(arrays)})
    return content["gradients"]


def content_of(side: OldModel, *, with_second_look: bool = True) -> dict[str, Any]:
    """All that a comparison asks of the old side."""
    gradients, trace = side.start_pass()()
    broken = [key for key, array in gradients.items() if not np.isfinite(array).all()]
    if broken or not np.isfinite(gradients.target):
        raise ModelError(
            f"The {f'gradient of {broken[0]!r}' if broken else 'target'} is NaN or infinite, which never agrees with "
            "anything. Record on data and weights that give finite numbers."
        )
    look = side.start_second_look(list(gradients))() if with_second_look else SecondLook(obstacle="It is too large.")
    return {
        "data": side.data and side.data.as_stored(),
        "is_made_up": side.is_made_up,
        "outline": side.outline.as_stored(),
        "weights": side.weights,
        "given": {
            key: value if codec.can_encode(value) else IN_CODE
            for key, value in side.given.items()
            if key not in DATA_ARGUMENTS
        },
        "entries_per_row": side.entries_per_row,
        "notes": side.notes,
        "gradients": with_arrays(gradients, gradients),
        "trace": trace.as_stored(),
        "second_look": _halved(look).as_stored(),
    }


def _halved(look: SecondLook) -> SecondLook:
    """Rounding the float64 results once, at the end, is far below any tolerance that they are used with."""
    if look.in_float64 is None:
        return look
    arrays = {key: array.astype(np.float32) for key, array in look.in_float64.items()}
    return dataclasses.replace(look, in_float64=with_arrays(look.in_float64, arrays))


def read(path: files.Path) -> Snapshot:
    manifest, arrays = files.read_stored(path, _FORMAT, _VERSION, limited=True)
    try:
        content = codec.decoded(manifest["content"], [arrays[f"array_{i}"] for i in range(len(arrays))])
        return Snapshot(_upgraded(content, manifest["version"]))
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise FileError(f"{os.fspath(path)!r} is damaged ({error!r}). Record it again.") from error


class Snapshot:
    def __init__(self, content: Mapping[str, Any]) -> None:
        self.data = content["data"] and SharedData.from_stored(content["data"])
        self.outline, self.weights = Outline.from_stored(content["outline"]), content["weights"]
        self.has_weights = "shapes" not in content
        if not self.has_weights:
            self.weights = {
                key: np.broadcast_to(np.zeros((), dtype), shape) for key, (shape, dtype) in content["shapes"].items()
            }
        self.given, self.notes = content["given"], content["notes"]
        self.is_made_up = content["is_made_up"]
        self.data_origin = f"of the snapshot's {'made-up ' if self.is_made_up else ''}data"
        self.entries_per_row = int(content["entries_per_row"])
        self._pass = content["gradients"], Trace.from_stored(content["trace"])
        self._second_look = SecondLook.from_stored(content["second_look"])

    def ask_for(self, wrt: Selector) -> None:
        pass

    def start_pass(self) -> Callable[[], tuple[Gradients, Trace]]:
        return lambda: self._pass

    def start_second_look(self, keys: Sequence[str]) -> Callable[[], SecondLook]:
        return lambda: self._second_look

    def reach_of_kinks(self, keys: Sequence[str]) -> Mapping[str, ndarray]:
        return {}

    def operations(self) -> Sequence[OperationTrace]:
        return ()

    def device_notes(self) -> list[str]:
        return []


def _upgraded(content: dict[str, Any], version: int) -> dict[str, Any]:
    """An earlier version's content, as today's has it."""
    if version < 2:
        content["second_look"] = _OF_VERSION_1.as_stored()
    if version < 3:  # it holds two facts only in the words of its notes
        has_no_flag = any(note.startswith("The graph has no training flag") for note in content["gradients"].notes)
        content["trace"] = {**(content["trace"] or {}), "has_no_training_flag": has_no_flag}
        content["is_made_up"] = any(note.startswith("No data was given") for note in content["notes"])
    return content
