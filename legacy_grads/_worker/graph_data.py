"""Data for a saved graph: the arrays of a file, or seeded ones."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from .._engine.saved_graphs import feeds, targets
from .._tensorflow import graph_walk
from .._tensorflow.core import tf
from .._tensorflow.saved_graph import SavedGraph
from ..errors import DataError
from . import file_data
from .sample_data import OPEN_SIDE, OPEN_STEPS, ROWS


def from_named_arrays(saved: SavedGraph, arrays: Mapping[str, Any], notes: list[str]) -> dict[str, Any]:
    """The `x` of `lg.gradients`. An array called x or y goes to the placeholder of that name, or else by its shape."""
    own = {key: name for key, name in feeds.names_of(saved).items() if key not in ("x", "y")}
    named = file_data.under_plain_names(arrays, own, notes)
    x, y = named.pop("x", None), named.pop("y", None)
    if x is not None:
        shapes = {name: feeds.shape_of(each) or (None,) for name, each in saved.inputs.items() if name not in named}
        features = file_data.columns_for(shapes, x)  # of an Estimator
        if len(features) > 1 or (features and len(x.dtype.names) == 1):
            named.update(features)
        else:
            read = [name for name in shapes if not feeds.is_only_compared(saved, saved.inputs[name])]
            named["x"] = file_data.as_inputs(x, {name: shapes[name] for name in read if len(shapes[name]) > 1}, notes)
    if y is not None:
        named["y"] = file_data.one_hot(y, _classes_of_the_loss(saved))
    return named


def _classes_of_the_loss(saved: SavedGraph) -> int | None:
    """The width of the labels, if the graph was trained on a softmax with one-hot labels."""
    losses = [saved.outputs[name] for name in saved.losses]
    needed = targets.inputs_behind(saved, losses).values()
    shapes = [feeds.shape_of(each) for each in needed if feeds.shape_of(each) and feeds.is_only_compared(saved, each)]
    has_softmax = any("Softmax" in op.type for op in graph_walk.ancestors(losses))
    return next((shape[1] for shape in shapes if shape and has_softmax and len(shapes) == 1 and len(shape) == 2), None)


def seeded_inputs(saved: SavedGraph, of: Any) -> dict[str, Any]:
    target = targets.target_of(saved, of, None, has_labels=False)
    needed = {name: each for name, each in targets.inputs_behind(saved, [target]).items() if targets.is_required(each)}
    random, arrays = np.random.RandomState(0), {}
    for name, tensor in needed.items():
        shape, table = feeds.shape_of(tensor), _table_size(tensor) if isinstance(tensor, tf.Tensor) else None
        is_plain = tensor.dtype.is_floating or tensor.dtype == tf.uint8 or table is not None
        if (
            not shape
            or not isinstance(tensor, tf.Tensor)
            or not (is_plain or (tensor.dtype.is_integer and target.shape.ndims == 0))
        ):
            raise DataError(
                f"The target depends on the placeholder {feeds.described({name: tensor})}, which nothing feeds, and "
                f"no data can be made up for it. Pass an .npz as --data, with an array for each of {list(needed)}."
            )
        size = (shape[0] or ROWS, *(each or (OPEN_STEPS if len(shape) <= 3 else OPEN_SIDE) for each in shape[1:]))
        most = table or (256 if tensor.dtype == tf.uint8 else 2)
        arrays[name] = (
            random.randn(*size) if tensor.dtype.is_floating and table is None else random.randint(0, most, size)
        )
    return arrays


def _table_size(tensor: Any) -> int | None:
    """The rows of the embedding that `tensor` looks up."""
    for op in tensor.consumers():
        if op.type in ("Gather", "GatherV2", "ResourceGather") and op.inputs[1] is tensor:
            table = op.inputs[0]
            shape = tf.TensorShape(table.op.get_attr("shape")) if table.op.type == "VarHandleOp" else table.shape
            return shape.as_list()[0] if shape.ndims else None
        found = _table_size(op.outputs[0]) if op.type in ("Cast", "Identity", "Reshape", "Transpose") else None
        if found is not None:
            return found
    return None
