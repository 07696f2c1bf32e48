"""Up to TF 2.10, "adam" and the other names gave the optimizers that are now called legacy."""

from __future__ import annotations

from typing import Any

from .. import stock
from ..eras import Era


def restore(era: Era) -> None:
    @stock.around(stock.source("optimizers"), "deserialize")
    def deserialize(original: Any, config: Any, *args: Any, **kwargs: Any) -> Any:
        return original(config, *args, **{**kwargs, "use_legacy_optimizer": True})
