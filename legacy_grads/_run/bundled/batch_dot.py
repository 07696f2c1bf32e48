"""`K.batch_dot`, and through it `Dot`, with every axis but the last two as a batch axis."""

from __future__ import annotations

from ..._changes.versions import Version
from ..._formulas.batch_dot import batch_dot
from .. import stock


def restore(era: Version) -> None:
    stock.replace_everywhere(stock.backend.batch_dot, batch_dot)
