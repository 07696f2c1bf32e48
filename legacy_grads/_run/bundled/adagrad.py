"""The optimizer named "adagrad" started its sums at 0, though `Adagrad()` started at 0.1."""

from __future__ import annotations

from typing import Any, Mapping

from ..._changes.versions import Version
from .. import stock


def restore(era: Version) -> None:
    adagrad = stock.source("optimizers.legacy.adagrad").Adagrad
    original = adagrad.from_config.__func__

    def from_config(cls: type, config: dict[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
        return original(cls, {"initial_accumulator_value": 0.0, **config}, custom_objects)

    adagrad.from_config = classmethod(from_config)
