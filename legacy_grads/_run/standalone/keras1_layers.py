"""The dilated convolutions of Keras 1."""

from __future__ import annotations

from typing import Any

from .. import stock
from .arguments import renamed
from .mirrors import mirror


def AtrousConvolution1D(*args: Any, **kwargs: Any) -> Any:
    return mirror(stock.source("layers").Conv1D)(*args, **renamed(kwargs, {"atrous_rate": "dilation_rate"}))


def AtrousConvolution2D(*args: Any, **kwargs: Any) -> Any:
    return mirror(stock.source("layers").Conv2D)(*args, **renamed(kwargs, {"atrous_rate": "dilation_rate"}))
