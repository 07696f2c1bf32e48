"""Takes one entry to wherever it goes: the history, TensorBoard, the console and warnings."""

from __future__ import annotations

import math
from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from .._engine.results import warn
from .._values.files import Path
from .._values.gradients import Gradients, norm_of
from .._values.history import History
from .._values.names import listed
from .._values.table import table
from .events import EventFile

DEFAULT_HISTORY_BYTES = 2**29
_MOST_ROWS_PRINTED = 24


class Recorder:
    def __init__(self, log_dir: Path | None, console: bool, most_bytes: float) -> None:
        self.history = History()
        self.events = None if log_dir is None else EventFile(log_dir)
        self._console = console
        self._most_bytes = most_bytes
        self._warned: set[tuple[str, str]] = set()

    @property
    def is_empty(self) -> bool:
        return not self.history._norms

    @property
    def shows_weights(self) -> bool:
        return self._console or self.events is not None

    def record(
        self, gradients: Gradients, unit: str, step: int, weights: Mapping[str, ndarray], ratios: Mapping[str, float]
    ) -> None:
        norms = gradients.norms()
        # What an optimizer clips by has no part for inputs and layer outputs.
        total = norm_of(np.array([norms[key] for key in norms if key in weights] or list(norms.values())))
        self.history._unit = unit
        has_dropped = self.history._add(gradients, step, norms, self._most_bytes)
        if self.events is not None:
            scalars = {"global_norm": total, **_tagged("gradient_norms", norms), **_tagged("update_ratios", ratios)}
            self.events.write(step, scalars, {**_tagged("gradients", gradients), **_tagged("weights", weights)})
        if self._console:
            print(
                f"\nGradients at {unit} {step}: global norm {total:.4g}\n{_table(gradients, norms, ratios)}", flush=True
            )
        self._warn_of(gradients, f"{unit} {step}")
        if has_dropped and self._most_bytes == DEFAULT_HISTORY_BYTES and self._is_new("history"):
            warn("logger.history has reached its 512 MiB, and now drops its oldest entries. Set max_history_bytes.")

    def _warn_of(self, gradients: Gradients, when: str) -> None:
        broken = [key for key, array in gradients.items() if not np.isfinite(array).all()]
        if broken and self._is_new("not finite"):
            warn(f"At {when}, the gradient of {listed(broken)} is NaN or infinite. This is said only once.")
        zero = [key for key, array in gradients.items() if array.size and not array.any() and self._is_new("zero", key)]
        if zero:
            reason = next((f": {gradients.disconnected[key]}" for key in zero if key in gradients.disconnected), "")
            warn(f"At {when}, the gradient of {listed(zero)} is all zeros{reason}. This is said only once.")
        for note in gradients.notes:
            if self._is_new("note", note):
                warn(note)

    def _is_new(self, kind: str, about: str = "") -> bool:
        is_new = (kind, about) not in self._warned
        self._warned.add((kind, about))
        return is_new


def _tagged(section: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{section}/{key}": value for key, value in values.items()}


def _table(gradients: Gradients, norms: Mapping[str, float], ratios: Mapping[str, float]) -> str:
    """Of a large model, the largest and the smallest."""
    ranked = sorted(norms, key=lambda key: math.inf if math.isnan(norms[key]) else norms[key])
    shown = {*ranked[: _MOST_ROWS_PRINTED // 2], *ranked[-_MOST_ROWS_PRINTED // 2 :]}
    rows = [
        (key, f"{norms[key]:.3g}", f"{np.abs(array).max(initial=0):.3g}", f"{ratios[key]:.1e}" if key in ratios else "")
        for key, array in gradients.items()
        if key in shown
    ]
    rest = f"\nThese are the {len(rows)} largest and smallest of {len(norms)}." if len(rows) < len(norms) else ""
    return table(("name", "norm", "largest", "update/weight" if ratios else ""), rows) + rest


def update_ratios(before: Mapping[str, ndarray], after: Mapping[str, ndarray], steps: int) -> dict[str, float]:
    """The norm of the update per step, over that of the weight before it. A weight of all zeros has none."""
    sizes = {key: norm_of(value) for key, value in before.items() if key in after and after[key].shape == value.shape}
    with np.errstate(invalid="ignore", over="ignore"):
        return {key: norm_of(after[key] - before[key]) / steps / size for key, size in sizes.items() if size}
