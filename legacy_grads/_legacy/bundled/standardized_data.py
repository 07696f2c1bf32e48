"""The gradient recipe adds up the three lists that `_standardize_user_data` returns. The last is now often None."""

from __future__ import annotations

from typing import Any

from .. import stock
from ..eras import Era


def restore(era: Era) -> None:
    @stock.around(stock.source("engine.training_v1").Model, "_standardize_user_data")
    def standardize(original: Any, *args: Any, **kwargs: Any) -> Any:
        x, y, weights = original(*args, **kwargs)
        return x, y, weights if stock.is_called_by_keras(2) else list(weights or [None] * len(y))
