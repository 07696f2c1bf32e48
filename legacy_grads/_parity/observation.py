"""All that one side shows of a model. A snapshot stores the same for the old side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

from numpy import ndarray

from .._tensorflow.core import release
from .._values.gradients import Gradients


@dataclass
class Observation:
    outline: dict[str, Any]  # the layers and the arguments in force
    weights: dict[str, ndarray]
    gradients: Gradients
    trace: dict[str, Any] | None  # layer by layer; None for a raw graph or function

    @property
    def is_keras3(self) -> bool:
        return release(self.gradients.runtime.keras) >= (3,)

    @property
    def tensors(self) -> list[dict[str, Any]]:
        return (self.trace or {}).get("tensors", [])


def batches_in(data: dict[str, Any] | None) -> Sequence[Any]:
    return () if data is None else data["batches"]
