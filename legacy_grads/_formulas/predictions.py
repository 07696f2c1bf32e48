"""The method of `Sequential` that later versions removed."""

from __future__ import annotations

from typing import Any

from .._values.framework_types import Data, Model


def predict_classes(model: Model, x: Data, batch_size: int = 32, verbose: int = 0) -> Any:
    scores = model.predict(x, batch_size=batch_size, verbose=verbose)
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")
