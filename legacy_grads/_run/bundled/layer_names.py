"""ConvLSTM2D was called conv_lst_m2d. Weights that are loaded by name go by that."""

from __future__ import annotations

import re

from ..._changes.versions import Version
from ..._values.framework_types import Function
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    @intercepting(stock.source("utils.generic_utils"), "to_snake_case")
    def to_snake_case(original: Function, name: str) -> str:
        return original(re.sub(r"(?<=[A-Z])(?=[A-Z][0-9])", "_", name))
