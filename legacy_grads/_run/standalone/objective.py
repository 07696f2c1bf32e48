"""How Keras 2.2.4 reduced a loss or a metric to one number."""

from __future__ import annotations

from typing import Any

from .. import stock

K = stock.backend


def weighted_masked_objective(fn: Any) -> Any:
    """Masked steps and rows of weight zero do not count in the mean."""

    def reduced(y_true: Any, y_pred: Any, weights: Any, mask: Any = None) -> Any:
        values = stock.tf.convert_to_tensor(fn(y_true, y_pred))
        if mask is not None:
            kept = K.cast(mask, K.floatx())
            values = values * kept / K.mean(kept)
        if weights is not None:
            values = K.mean(values, list(range(K.ndim(weights), K.ndim(values) or 0)))
            values = values * weights / K.mean(K.not_equal(weights, 0))
        return K.mean(values)

    return None if fn is None else reduced
