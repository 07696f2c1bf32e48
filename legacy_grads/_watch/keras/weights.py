"""Tells which variables are the program's weights, and names them."""

from __future__ import annotations

import re
from typing import Collection

from ..._compare.records.steps import Weight
from ..._values.framework_types import Variable
from ..._values.names import unused
from .. import callers
from .layers import Layers

# Their variables are state that each side keeps for itself, as an optimizer's are.
_KEEPERS = {"Metric", "LossScale", "Callback"}
_KEEPING_FUNCTIONS = {
    ("metrics_impl", "metric_variable"),
    ("moving_averages", "_zero_debias"),
    ("batch_norm", "_zeros"),
}


def is_being_made_a_weight() -> bool:
    for frame in callers.frames():
        maker = callers.self_of(frame)
        if callers.is_optimizer(maker) or not _KEEPERS.isdisjoint(callers.bases_of(maker)):
            return False
        if (callers.module_of(frame).rpartition(".")[2], frame.f_code.co_name) in _KEEPING_FUNCTIONS:
            return False
        if "Layer" in callers.bases_of(maker):
            break
    return True


def described(
    made: Variable, shape: tuple[int, ...], layers: Layers, taken: Collection[str], is_tracked: bool = True
) -> Weight:
    """For a weight that is being made. `taken` are the keys of the others."""
    owner, name = layers.running(), made.name.partition(":")[0]
    if owner is None or hasattr(owner.layer, "_scope"):  # tf.layers names its variables as a raw graph does
        is_named = not re.fullmatch(r"[Vv]ariable(_\d+)?", name.rpartition("/")[2])
        return Weight(unused(name, taken), shape, bool(made.trainable), is_named=is_named)
    key = unused(f"{owner.layer.name}/{name.rpartition('/')[2]}", taken)
    layers.weights.setdefault(owner.label, key)
    return Weight(
        key, shape, bool(made.trainable), owner.layer.name, owner.kind, owner.rank, owner.is_named, is_tracked
    )
