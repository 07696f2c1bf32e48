"""Notices a gradient that a saturated softmax or sigmoid has wiped out."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from .._keras.logits import is_probability
from .._tensorflow.core import tf
from .._values.framework_types import Tensor
from .backends.interface import Layout

NOTE_START = "The softmax or sigmoid is saturated"
_NOISE = 1e-6  # a probability that rounds to 1 leaves the others less than a tenth of this


def probes(output: Tensor, picked: Tensor) -> dict[str, Any]:
    """Whether, in each row, all that was `picked` of the output is exactly 0 or 1."""
    if not is_probability(output) or not picked.shape.ndims:
        return {}
    return {"saturated": tf.reduce_all(tf.equal(picked, tf.floor(picked)), list(range(1, picked.shape.ndims)))}


def notes(saturated: ndarray, gradients: Mapping[str, ndarray], layout: Layout) -> list[str]:
    count = int(saturated.sum())
    if not count:
        return []
    is_everywhere = count == len(saturated)
    for key, gradient in gradients.items():
        if key in layout.disconnected:
            continue
        if is_everywhere:
            is_lost = np.abs(gradient).max(initial=0) < _NOISE
        else:
            has_rows = key in layout.per_row and gradient.shape[:1] == saturated.shape
            is_lost = has_rows and not all(row.any() for row in gradient[saturated.astype(bool)])
        if is_lost:
            return [
                f"{NOTE_START} in {count} of {len(saturated)} rows: it gives exactly 0 or 1, so "
                "the gradient there is zeros or rounding noise. Take the score before it: lg.output(3, logits=True)."
            ]
    return []
