"""Methods of Sequential and Model that later versions removed."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._formulas.predictions import predict_classes
from ..._values.framework_types import Data, Model
from .. import stock


def restore(era: Version) -> None:
    sequential = stock.source("engine.sequential").Sequential
    sequential.predict_proba, sequential.predict_classes = predict_proba, predict_classes
    if era.is_tf1:  # the graph-mode Model has its own
        model = stock.source("engine.training").Model
        model._make_predict_function = model.make_predict_function


def predict_proba(self: Model, x: Data, batch_size: int = 32, verbose: int = 0) -> Any:
    return self.predict(x, batch_size=batch_size, verbose=verbose)
