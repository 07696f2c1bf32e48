"""All that one side shows of a model. A snapshot stores the same for the old side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

from numpy import ndarray

from .._tensorflow.core import release
from .._values.gradients import Gradients
from .records import Outline, SharedData, Trace


@dataclass
class Observation:
    outline: Outline
    weights: dict[str, ndarray]
    gradients: Gradients
    trace: Trace

    @property
    def is_keras3(self) -> bool:
        return release(self.gradients.runtime.keras) >= (3,)


def batches_in(data: SharedData | None) -> Sequence[tuple[Any, Any, Any]]:
    return () if data is None else data.batches
