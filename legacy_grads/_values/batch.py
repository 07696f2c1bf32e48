"""One batch of data: as arrays, as the specs of those arrays, or as tensors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Spec:
    dtype: str
    shape: tuple[int | None, ...]


class Batch(NamedTuple):
    x: Any
    y: Any = None
    weights: Any = None
    index: Any = None  # the class picked in each row
    scale: Any = None  # keeps float16 gradients from underflowing
