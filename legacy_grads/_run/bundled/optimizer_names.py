"""The string "adam" and the other names gave the optimizers that are now called legacy."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Function
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    @intercepting(stock.source("optimizers"), "deserialize")
    def deserialize(original: Function, config: Any, *args: Any, **kwargs: Any) -> Any:
        return original(config, *args, **{**kwargs, "use_legacy_optimizer": True})
