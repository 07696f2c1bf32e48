from __future__ import annotations

import copy
import dataclasses
import os
from typing import Any, Dict, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..errors import FileError
from . import files
from .framework_types import PlotAxes
from .names import nearest
from .plots import bar_figure
from .runtime import Runtime
from .table import table

_FORMAT = "legacy-grads gradients"
_VERSION = 2
UNKNOWN_TARGET = "training step"  # what gradients are of when their target's value was not seen


class _SourceValues(Dict[str, ndarray]):
    def __missing__(self, key: str) -> ndarray:
        hint = nearest(str(key), self) if self else " Ask for the values with with_values=True."
        raise KeyError(f"There is no value of {key!r}.{hint}")


class Gradients(Mapping[str, ndarray]):
    """A mapping from each source's name to its gradient, a dense NumPy array. It prints as a table.

    The order is that of `wrt`, and then that of the model. An unknown name raises a `KeyError` that lists the nearest.

    Attributes:
        target: the value that was differentiated.
        runtime: where it was computed, as a `Runtime`.
        disconnected: the sources that the target does not depend on, each with the reason. Their gradients are zeros.
        notes: whatever else qualifies the result, such as being a mean over batches.
        training: whether this was the training pass. None if the model is the same in both modes, or that is unknown.
        source_values: each source's value in the same pass, by the same keys. It needs `with_values=True`.

    Examples:
        >>> gradients = lg.gradients(model, x, y)
        >>> list(gradients), gradients.target, gradients.norms()["dense/bias"]
        (['dense/kernel', 'dense/bias'], 4.0, 4.0)
        >>> gradients.save("gradients.npz")
        >>> lg.load("gradients.npz") == gradients
        True
    """

    def __init__(
        self,
        arrays: Mapping[str, ndarray],
        *,
        target: float,
        runtime: Runtime,
        disconnected: Mapping[str, str] | None = None,
        notes: Sequence[str] = (),
        source_values: Mapping[str, ndarray] | None = None,
        training: bool | None = None,
        _of: str = "target",
        _precision: str | None = None,
    ) -> None:
        self._arrays = dict(arrays)
        self.target = float(target)
        self.runtime = runtime
        self.disconnected = dict(disconnected or {})
        self.notes = tuple(notes)
        self.source_values: dict[str, ndarray] = _SourceValues(source_values or {})
        self.training = training
        self._of = _of
        # The coarsest dtype that the model computes in: mixed precision still returns float32.
        self._precision = _precision

    @property
    def backend(self) -> str:
        """Which backend ran: "tape" or "graph"."""
        return self.runtime.backend

    def __getitem__(self, key: str) -> ndarray:
        if key not in self._arrays:
            raise KeyError(f"No gradient is named {key!r}.{nearest(str(key), self)}")
        return self._arrays[key]

    def __contains__(self, key: object) -> bool:
        return key in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return set(self) == set(other) and all(np.array_equal(self[key], other[key]) for key in self)

    def to_list(self) -> list[ndarray]:
        """The arrays in order, as `K.function` would have returned them."""
        return list(self._arrays.values())

    def norms(self) -> dict[str, float]:
        """The L2 norm of each gradient."""
        return {key: norm_of(array) for key, array in self.items()}

    def save(self, path: files.Path) -> None:
        """Writes one `.npz` that `lg.load` reads on any stack."""
        files.write_stored(path, manifest_of(self), {f"array_{i}": array for i, array in enumerate(arrays_of(self))})

    def plot(self, ax: PlotAxes = None) -> Any:
        """Draws the norms as bars on a log scale, and returns the matplotlib figure."""
        return bar_figure(self.norms(), self._of, ax)

    def __repr__(self) -> str:
        rows = [
            (key, str(self[key].shape), f"{norm:.4g}", f"{np.abs(self[key]).max(initial=0):.4g}")
            for key, norm in self.norms().items()
        ]
        mode = {None: "", True: " in training mode", False: " in inference mode"}[self.training]
        return "\n".join(
            [
                f"Gradients of the {self._of} ({self.target:.7g}){mode} on {self.runtime}",
                table(("name", "shape", "norm", "largest"), rows),
                *(f"{key} is disconnected: {reason}." for key, reason in self.disconnected.items()),
                *self.notes,
            ]
        )


def with_arrays(gradients: Gradients, arrays: Mapping[str, ndarray]) -> Gradients:
    """The same result with other arrays, and without the sources' values."""
    result = copy.copy(gradients)
    result._arrays, result.source_values = dict(arrays), _SourceValues()
    return result


def norm_of(array: ndarray) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.linalg.norm(np.asarray(array, np.float64).ravel()))


def version_for(results: Iterable[Gradients]) -> int:
    """Version 2 adds the sources' values. A file without them stays open to earlier releases."""
    return 2 if any(result.source_values for result in results) else 1


def arrays_of(gradients: Gradients) -> list[ndarray]:
    return [*gradients.values(), *gradients.source_values.values()]


def array_count(manifest: Mapping[str, Any]) -> int:
    return len(manifest["names"]) + len(manifest.get("values", ()))


def manifest_of(gradients: Gradients) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "version": version_for([gradients]),
        "names": list(gradients),
        "of": gradients._of,
        "target": gradients.target,
        "runtime": dataclasses.asdict(gradients.runtime),
        "precision": gradients._precision,
        "disconnected": gradients.disconnected,
        "notes": list(gradients.notes),
        "training": gradients.training,
        **({"values": list(gradients.source_values)} if gradients.source_values else {}),
    }


def from_manifest(manifest: Mapping[str, Any], arrays: Sequence[ndarray]) -> Gradients:
    return Gradients(
        dict(zip(manifest["names"], arrays)),
        target=manifest["target"],
        runtime=Runtime(**manifest["runtime"]),
        disconnected=manifest["disconnected"],
        notes=manifest["notes"],
        source_values=dict(zip(manifest.get("values", ()), arrays[len(manifest["names"]) :])),
        training=manifest.get("training"),
        _of=manifest["of"],
        _precision=manifest["precision"],
    )


def load_gradients(path: files.Path) -> Gradients:
    manifest, arrays = files.read_stored(path, _FORMAT, _VERSION)
    try:
        return from_manifest(manifest, [arrays[f"array_{i}"] for i in range(array_count(manifest))])
    except (KeyError, TypeError, ValueError) as error:
        raise FileError(f"{os.fspath(path)!r} is damaged ({error!r}). Save the gradients again.") from error
