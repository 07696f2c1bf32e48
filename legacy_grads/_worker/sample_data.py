"""Data for a model spec that brings none: the arrays of a file, or seeded ones."""

from __future__ import annotations

import contextlib
from typing import Any, Mapping, Sequence

import numpy as np
from numpy import ndarray

from .._engine.sources import input_keys
from .._keras import private
from .._keras.adapter import Adapter, shape_of
from .._keras.families import class_name
from .._keras.losses import facts_about
from .._tensorflow.core import tf
from .._values import nest
from .._values.align import per_output
from .._values.names import listed, nearest
from ..errors import DataError
from . import file_data

ROWS = 8
OPEN_STEPS = 7  # for a sequence of any length
OPEN_SIDE = 96  # for an image of any size


def from_named_arrays(adapter: Adapter, arrays: Mapping[str, Any], loss: Any, notes: list[str]) -> dict[str, Any]:
    """The arrays are named x, y and sample_weight, or after the model's inputs and outputs."""
    declared = adapter.declared_inputs() or []
    inputs = dict(zip(input_keys(adapter, [0] * len(declared)), (each.name for each in declared)))
    inputs.update((each.name, each.name) for each in declared)
    structure = adapter.declared_outputs()
    outputs = [] if structure is None else adapter.output_names(len(nest.flatten(structure)))
    outputs += list(structure) if isinstance(structure, dict) else []
    last = adapter.model.layers[-1].name if type(adapter.model).__name__ == "Sequential" else None
    known = ["x", "y", "sample_weight", *inputs, *outputs]
    arrays = file_data.under_plain_names(arrays, [*inputs, *outputs, last or ""], notes)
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
    shapes = {each.name: each.spec.shape for each in declared}
    x = x or arrays["x"]
    if isinstance(x, dict) and "x" in x:  # an input that is itself called x
        x["x"] = file_data.as_inputs(x["x"], {"x": shapes["x"]}, notes)
    x = file_data.as_inputs(x, shapes, notes)
    return {"x": x, "y": _for_the_loss(adapter, labels, loss), "sample_weight": arrays.get("sample_weight")}


def _for_the_loss(adapter: Adapter, labels: Any, loss: Any) -> Any:
    """A file has class numbers, where a categorical loss takes one-hot rows."""
    compiled, outputs = adapter.compiled_loss(), nest.flatten(adapter.declared_outputs())
    losses = nest.flatten(loss if loss is not None or compiled is None else compiled.loss)
    if len(outputs) != 1 or len(losses) != 1 or outputs[0] is None or losses[0] is None:
        return labels
    facts, shape = facts_about(losses[0], adapter.family.api), shape_of(outputs[0])
    is_categorical = "categorical" in (facts.name or "") and not facts.is_sparse and len(shape) == 2
    return file_data.one_hot(labels, shape[-1]) if is_categorical else labels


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
        open_size = OPEN_STEPS if len(each.spec.shape) <= 3 else OPEN_SIDE
        shape = (each.spec.shape[0] or ROWS, *(size or open_size for size in each.spec.shape[1:]))
        readers = _first_readers(private.network(adapter.model), tensor)
        arrays.append(_padded(_values(random, shape, each.spec.dtype, readers), readers))
    return arrays


def _first_readers(graph: Any, tensor: Any) -> list[Any]:
    """The layers that `tensor` reaches before any weight has changed it, in `graph` or in a model nested in it."""
    reached, readers = {id(tensor)}, []
    for layer, node in private.nodes_in_run_order(graph):
        positions = [at for at, read in enumerate(nest.flatten(node.input_tensors)) if id(read) in reached]
        if not positions:
            continue
        inner = layer.layer if class_name(layer) == "TimeDistributed" else layer
        nested = private.network(inner)
        readers += (
            [each for at in positions for each in _first_readers(nested, nested.inputs[at])] if nested else [inner]
        )
        if not getattr(inner, "weights", None):
            reached.update(map(id, nest.flatten(node.output_tensors)))
    return readers


def _values(random: np.random.RandomState, shape: tuple[int, ...], dtype: str, readers: Sequence[Any]) -> ndarray:
    tables = [layer.input_dim for layer in readers if hasattr(layer, "embeddings")]
    if tables:
        return random.randint(0, min(tables), shape)
    takes_pixels = any(class_name(layer) == "Rescaling" and np.max(layer.scale) <= 1 / 127 for layer in readers)
    if takes_pixels or dtype == "uint8":
        return random.randint(0, 256, shape).astype(float if "float" in dtype else int)
    return random.randn(*shape) if "float" in dtype else random.randint(0, 2, shape)


def _padded(array: ndarray, readers: Sequence[Any]) -> ndarray:
    """Where the model masks: of four rows, one is padded at its end, one at its start, and one has a single step."""
    fillers = [layer.mask_value for layer in readers if hasattr(layer, "mask_value")]
    fillers += [0 for layer in readers if getattr(layer, "mask_zero", False)]
    if not fillers or array.ndim < 2:
        return array
    steps = array.shape[1]
    array[0::4, steps - steps // 2 :] = fillers[0]
    array[1::4, : steps // 3] = fillers[0]
    array[2::4, 1:] = fillers[0]
    return array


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
            shapes = [
                each if isinstance(each, tuple) else tuple(tf.TensorShape(each).as_list())
                for each in (found if len(outputs) > 1 else [found])
            ]
    # An axis that is still open is taken to follow the input's, as time does.
    first = given[0]
    return [
        tuple(size or first[min(axis, len(first) - 1)] for axis, size in enumerate((None, *shape[1:])))
        for shape in shapes
    ]
