"""The gradients that a logger kept, and the norms of all that it saw."""

from __future__ import annotations

import os
from typing import Any, Iterable, List

import numpy as np

from ..errors import FileError, RequestError
from . import files
from .framework_types import PlotAxes
from .gradients import Gradients, array_count, arrays_of, from_manifest, manifest_of, version_for
from .plots import flow_figure

FORMAT = "legacy-grads history"
_VERSION = 2


class History(List[Gradients]):
    """A list of `Gradients`, oldest first. `steps` has the epoch or step of each."""

    def __init__(self, entries: Iterable[Gradients] = ()) -> None:
        super().__init__(entries)
        self._unit = "step"
        self._norms: list[tuple[int, dict[str, float]]] = []  # also of the entries that were dropped
        self._bytes = 0

    @property
    def steps(self) -> list[int]:
        return [step for step, _ in self._norms[len(self._norms) - len(self) :]]

    def _add(self, gradients: Gradients, step: int, norms: dict[str, float], most_bytes: float) -> bool:
        """Returns whether an entry had to go."""
        self._norms.append((step, norms))
        self._bytes = (self._bytes if self else 0) + _size(gradients)
        self.append(gradients)
        count = len(self)
        while self and self._bytes > most_bytes:
            self._bytes -= _size(self.pop(0))
        return len(self) < count

    def save(self, path: files.Path) -> None:
        """Writes one `.npz` that `lg.load` reads on any stack."""
        manifest = {
            "format": FORMAT,
            "version": version_for(self),
            "unit": self._unit,
            "norms": self._norms,
            "entries": list(map(manifest_of, self)),
        }
        arrays = {f"array_{at}_{i}": array for at, entry in enumerate(self) for i, array in enumerate(arrays_of(entry))}
        files.write_stored(path, manifest, arrays)

    def plot(self, ax: PlotAxes = None) -> Any:
        """Draws each gradient's norm by epoch or step, and returns the matplotlib figure."""
        if not self._norms:
            raise RequestError("Nothing has been logged, so there is nothing to plot. Run fit with the logger first.")
        keys = list(dict.fromkeys(key for _, norms in self._norms for key in norms))
        grid = np.array([[norms.get(key, np.nan) for _, norms in self._norms] for key in keys])
        return flow_figure(keys, [step for step, _ in self._norms], grid, self._unit, ax)


def _size(gradients: Gradients) -> int:
    return sum(array.nbytes for array in arrays_of(gradients))


def load_history(path: files.Path) -> History:
    manifest, arrays = files.read_stored(path, FORMAT, _VERSION)
    try:
        history = History(
            from_manifest(entry, [arrays[f"array_{at}_{i}"] for i in range(array_count(entry))])
            for at, entry in enumerate(manifest["entries"])
        )
        history._unit, history._norms = manifest["unit"], [(step, dict(norms)) for step, norms in manifest["norms"]]
    except (KeyError, TypeError, ValueError) as error:
        raise FileError(f"{os.fspath(path)!r} is damaged ({error!r}). Save the history again.") from error
    return history
