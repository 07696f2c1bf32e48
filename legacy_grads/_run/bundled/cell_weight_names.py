"""A recurrent weight was called lstm/kernel, with no cell in between. Checkpoints go by that."""

from __future__ import annotations

from ..._changes.versions import Version
from ..._values.framework_types import Function, Layer, Shape
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    @intercepting(stock.source("layers.rnn.base_rnn").RNN, "build")
    def build(original: Function, layer: Layer, input_shape: Shape) -> None:
        cell = layer.cell
        if stock.tf.executing_eagerly() or not hasattr(cell, "_name"):
            return original(layer, input_shape)
        # A scope that ends in a slash is entered again, not nested.
        name, cell._name = cell._name, stock.v1.get_default_graph().get_name_scope() + "/"
        try:
            return original(layer, input_shape)
        finally:
            cell._name = name
