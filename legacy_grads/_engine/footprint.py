"""Estimates the values that one row takes up on its way through a model."""

from __future__ import annotations

from typing import Iterator

from .._keras import private
from .._keras.adapter import shape_of
from .._keras.families import class_name
from .._keras.layer_tree import LayerTree, is_input, is_model
from .._values import nest
from .._values.framework_types import Tensors

_KEPT_PER_STEP = 8  # a cell's gates and their products, for each unit


def activation_shapes(tree: LayerTree) -> Iterator[tuple[int | None, ...]]:
    """The shapes of the layers' outputs, without the row axis, as far as calls on symbolic tensors show them."""
    for layer in tree.layers:
        nodes = [] if is_model(layer) or is_input(layer) else private.inbound_nodes(layer)
        if not nodes:
            continue
        yield from _shapes(nodes[0].output_tensors)
        given = next(_shapes(nodes[0].input_tensors), ())
        recurrent = getattr(layer, "forward_layer", layer)
        if hasattr(recurrent, "cell") and given:
            units = getattr(recurrent.cell, "units", None) or getattr(recurrent.cell, "filters", None) or given[-1]
            yield (*given[:-1], units, _KEPT_PER_STEP, 1 if recurrent is layer else 2)
        if "Attention" in class_name(layer) and given:
            yield (given[0], given[0], private.attention_heads(layer))


def _shapes(tensors: Tensors) -> Iterator[tuple[int | None, ...]]:
    return (shape_of(tensor)[1:] for tensor in nest.flatten(tensors) if hasattr(tensor, "shape"))
