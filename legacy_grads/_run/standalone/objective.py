"""`keras.engine.training_utils`."""

from __future__ import annotations

from typing import Any

from ... import _changes as changes
from ..._formulas.reduction import weighted_mean
from .. import stock

HANDLES = (changes.ZERO_SAMPLE_WEIGHTS,)
K = stock.backend


def weighted_masked_objective(fn: Any) -> Any:
    """Masked steps and rows of weight zero do not count in the mean."""

    def reduced(y_true: Any, y_pred: Any, weights: Any, mask: Any = None) -> Any:
        values = stock.tf.convert_to_tensor(fn(y_true, y_pred))
        if values.dtype.is_bool:
            values = K.cast(values, K.floatx())
        return weighted_mean(values, weights, mask)

    return None if fn is None else reduced
