"""Data for a model spec that brings none: the arrays of an `.npz`, or seeded ones."""

from __future__ import annotations

import contextlib
from typing import Any, Mapping, Sequence

import numpy as np
from numpy import ndarray

from .._engine.sources import input_keys
from .._keras import private
from .._keras.adapter import Adapter, shape_of
from .._keras.losses import facts_about
from .._tensorflow.core import tf
from .._values import nest
from .._values.align import per_output
from .._values.names import listed, nearest
from ..errors import DataError

_ROWS = 8
_OPEN_STEPS = 7  # for a sequence of any length
_OPEN_SIDE = 96  # for an image of any size


def from_named_arrays(adapter: Adapter, arrays: Mapping[str, ndarray]) -> dict[str, Any]:
    """The arrays are named x, y and sample_weight, or after the model's inputs and outputs."""
    declared = adapter.declared_inputs() or []
    inputs = dict(zip(input_keys(adapter, [0] * len(declared)), (each.name for each in declared)))
    inputs.update((each.name, each.name) for each in declared)
    structure = adapter.declared_outputs()
    outputs = [] if structure is None else adapter.output_names(len(nest.flatten(structure)))
    outputs += list(structure) if isinstance(structure, dict) else []
    last = adapter.model.layers[-1].name if type(adapter.model).__name__ == "Sequential" else None
    known = ["x", "y", "sample_weight", *inputs, *outputs]
    x = {inputs[name]: array for name, array in arrays.items() if name in inputs}
    y = {name: array for name, array in arrays.items() if name in outputs and name not in inputs}
    for name in arrays:
        if name not in known and name != last:
            raise DataError(
                f"The data has an array {name!r}, which is not x, y, sample_weight, an input or an output."
                f"{nearest(name, dict.fromkeys(known))} Rename it or leave it out."
            )
    if not x and "x" not in arrays:
        raise DataError(f"The data holds {listed(list(arrays)) or 'no array'}, but no input. Name that array x.")
    single = [arrays[name] for name in (last, "y") if name and name in arrays and name not in inputs]
    labels = y or (single[0] if single else None)
    return {"x": x or arrays["x"], "y": labels, "sample_weight": arrays.get("sample_weight")}


def seeded_inputs(adapter: Adapter) -> Any:
    declared = adapter.declared_inputs()
    if declared is None:
        raise DataError(
            "The model declares no input shape, so no data can be made for it. "
            "Pass --data, or return (model, x, y) from its function."
        )
    random = np.random.RandomState(0)
    tensors = nest.flatten(private.input_structure(private.network(adapter.model)))
    arrays = []
    for each, tensor in zip(declared, tensors):
        if each.spec.dtype == "string":
            raise DataError(f"No text can be made up for the input {each.name!r}. Pass --data.")
        open_size = _OPEN_STEPS if len(each.spec.shape) <= 3 else _OPEN_SIDE
        shape = (each.spec.shape[0] or _ROWS, *(size or open_size for size in each.spec.shape[1:]))
        vocabulary = _vocabulary(private.network(adapter.model), tensor)
        is_real = vocabulary is None and "float" in each.spec.dtype
        arrays.append(random.randn(*shape) if is_real else random.randint(0, vocabulary or 2, shape))
    return arrays


def _vocabulary(graph: Any, tensor: Any) -> int | None:
    """The smallest table that `tensor` indexes, in `graph` or in a model nested in it."""
    sizes = []
    for layer, node in private.nodes_in_run_order(graph):
        for position, read in enumerate(nest.flatten(node.input_tensors)):
            inner = private.network(layer)
            if read is tensor and hasattr(layer, "embeddings"):
                sizes.append(layer.input_dim)
            elif read is tensor and inner is not None:
                sizes.append(_vocabulary(inner, inner.inputs[position]))
    return min(filter(None, sizes), default=None)


def seeded_labels(adapter: Adapter, x: Any, loss: Any) -> Any:
    """Labels that suit each output's loss; None if the model has none."""
    compiled = adapter.compiled_loss()
    loss = loss if loss is not None or compiled is None else compiled.loss
    structure = adapter.declared_outputs()
    if loss is None or structure is None:
        return None
    outputs = nest.flatten(structure)
    random = np.random.RandomState(1)
    labels: list[Any] = []
    losses = per_output(loss, "losses", structure, adapter.output_names(len(outputs)))
    for shape, its_loss in zip(_output_shapes(adapter, outputs, x), losses):
        facts = facts_about(its_loss, adapter.family.api)
        if its_loss is None:
            labels.append(None)
        elif facts.is_sparse:
            labels.append(random.randint(0, shape[-1], shape[:-1]))
        elif "categorical" in (facts.name or ""):
            labels.append((random.randint(0, shape[-1], shape[:-1])[..., None] == np.arange(shape[-1])).astype(float))
        elif "binary" in (facts.name or "") or "hinge" in (facts.name or ""):
            labels.append(random.randint(0, 2, shape).astype(float))
        else:
            labels.append(random.rand(*shape))
    return labels


def _output_shapes(adapter: Adapter, outputs: Sequence[Any], x: Any) -> list[tuple[int, ...]]:
    given = [np.shape(array) for array in nest.flatten(x)]
    shapes = list(map(shape_of, outputs))
    if any(None in shape[1:] for shape in shapes):
        with contextlib.suppress(Exception):  # not every layer can tell
            found = adapter.model.compute_output_shape(given if len(given) > 1 else given[0])
            found = [found[key] for key in sorted(found)] if isinstance(found, dict) else found
            shapes = [tuple(tf.TensorShape(each).as_list()) for each in (found if len(outputs) > 1 else [found])]
    # An axis that is still open is taken to follow the input's, as time does.
    first = given[0]
    return [
        tuple(size or first[min(axis, len(first) - 1)] for axis, size in enumerate((None, *shape[1:])))
        for shape in shapes
    ]
