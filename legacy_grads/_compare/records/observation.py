"""All that one side shows of a model. A snapshot stores the same for the old side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

from numpy import ndarray

from ..._changes.versions import Version
from ..._values import nest
from ..._values.gradients import Gradients
from .models import Outline, SharedData, Trace


@dataclass
class Observation:
    outline: Outline
    weights: dict[str, ndarray]
    gradients: Gradients
    trace: Trace

    @property
    def version(self) -> Version:
        return Version.of(self.gradients.runtime.keras, self.gradients.runtime.tensorflow)


def batches_in(data: SharedData | None) -> Sequence[tuple[Any, Any, Any]]:
    return () if data is None else data.batches


def rows_in(data: SharedData | None) -> int:
    """A graph's data may hold single numbers too."""
    return sum(next((array.shape[0] for array in nest.leaves(x) if array.ndim), 1) for x, _, _ in batches_in(data))
