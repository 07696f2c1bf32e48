"""Gives each placeholder of a saved graph its part of the data."""

from __future__ import annotations

import itertools
from typing import Any, Mapping

import numpy as np

from ..._tensorflow.core import tf
from ..._tensorflow.saved_graph import SavedGraph
from ..._values import sparse
from ..._values.framework_types import Data, Tensor
from ..._values.names import listed, nearest
from ...errors import DataError
from .targets import is_required


def shape_of(tensor: Tensor) -> tuple[int | None, ...] | None:
    return None if tensor.shape.ndims is None else tuple(tensor.shape.as_list())


def described(inputs: Mapping[str, Any]) -> str:
    shapes = {
        name: "any shape" if shape_of(each) is None else f"shape {shape_of(each)}" for name, each in inputs.items()
    }
    return ", ".join(f"{name!r} ({each.dtype.name}, {shapes[name]})" for name, each in inputs.items())


def names_of(saved: SavedGraph) -> dict[str, str]:
    """The name of the input or the flag that each key of the data stands for."""
    own = [*saved.inputs, *(flag.op.name for flag in saved.training_flags)]
    found = {key: name for key, name in saved.aliases.items() if name in own}
    return {**found, **{f"{name}:0": name for name in own}, **{name: name for name in own}}


def sorted_out(saved: SavedGraph, x: Data, y: Data) -> tuple[dict[str, Any], list[Any]]:
    """The arrays that name their input, and the others in order. In a dict, those are called x and y."""
    names, named, unnamed = names_of(saved), {}, []
    for data in (x, y):
        if hasattr(data, "columns") and len(saved.inputs) > 1 and set(data.columns) & set(saved.inputs):
            data = {column: data[column] for column in data.columns if column in saved.inputs}
        if isinstance(data, Mapping):
            for key in sorted(data, key=lambda key: key == "y"):
                name = getattr(key, "name", key)
                if name in names:
                    named[names[name]] = data[key]
                elif name in ("x", "y"):
                    unnamed.append(data[key])
                else:
                    raise DataError(f"The graph has no placeholder {name!r}.{nearest(str(name), saved.inputs)}")
        elif isinstance(data, (list, tuple)) and not sparse.is_sparse(data) and all(map(_is_array, data)):
            are_rows = len(data) > len(saved.inputs)
            unnamed += [np.asarray(data)] if are_rows else data
        elif data is not None:
            unnamed.append(data)
    return _with_examples_parsed(saved, named, unnamed)


def _is_array(value: object) -> bool:
    return hasattr(value, "shape") or sparse.is_sparse(value)


def _with_examples_parsed(
    saved: SavedGraph, named: dict[str, Any], unnamed: list[Any]
) -> tuple[dict[str, Any], list[Any]]:
    if not saved.parsed:
        return named, unnamed
    serialized = next(iter(saved.parsed.values()))[0].op.inputs[0]
    if len(unnamed) == 1 and not named and np.asarray(unnamed[0]).dtype.kind in "SO":
        named, unnamed = {serialized.op.name: unnamed[0]}, []
    if serialized.op.name in named:
        found = saved.session.run(saved.parsed, {serialized: named.pop(serialized.op.name)})
        named.update((key, parts[0] if len(parts) == 1 else sparse.Entries(*parts)) for key, parts in found.items())
    return named, unnamed


def assigned(
    saved: SavedGraph, needed: Mapping[str, Any], named: Mapping[str, Any], unnamed: list[Any], labels: int
) -> dict[str, Any]:
    """The values of the `needed` inputs, in the graph's order. The last `labels` of `unnamed` may go unused."""
    found = {name: value for name, value in named.items() if name in needed}
    left = {name: each for name, each in needed.items() if name not in found and shape_of(each) != ()}
    left = {name: each for name, each in left.items() if is_required(each)} or ({} if found else left)
    if len(left) < len(unnamed) <= len(left) + labels:
        unnamed = unnamed[: len(left)]
    if len(unnamed) > len(left):
        raise DataError(
            f"The data has {len(unnamed) + len(found)} array(s), but the target takes {described(needed) or 'none'}. "
            "Pass one for each."
        )
    ways = [
        dict(zip(names, unnamed))
        for names in itertools.islice(itertools.permutations(left, len(unnamed)), 5040)
        if len(left) == 1 or all(_fits(value, left[name]) for name, value in zip(names, unnamed))
    ]
    if len(left) > len(unnamed):  # one goes unfed, and a setting such as `keep_prob` often has no shape
        ways = [way for way in ways if all(shape_of(left[name]) for name in way)] or ways
    in_order = list(left)[: len(unnamed)]
    if len(ways) > 1 and len(left) == len(unnamed) and list(ways[0]) == in_order and not labels:
        ways = ways[:1]  # a list has one array for each input
    if len(ways) > 1 and labels == 1:
        ways = [way for way in ways if is_only_compared(saved, left[list(way)[-1]])] or ways
    if len(ways) != 1 and len(unnamed) == len(left):
        shapes = ", ".join(str(_shape(value)) for value in unnamed)
        raise DataError(
            f"The target takes {described(left)}, and the data's shapes, {shapes}, "
            f"{'do not tell which is which' if ways else 'do not fit'}. Name each array after its placeholder."
        )
    found.update(ways[0] if len(ways) == 1 else {})
    lacking = {name: each for name, each in needed.items() if name not in found and is_required(each)}
    if lacking:
        raise DataError(
            f"The target depends on the placeholder {described(lacking)}, which nothing feeds. Give it a value by "
            f"name: in the .npz of --data, or in a dict as x. Labels can also come from --labels, or as y."
        )
    return {name: _fitted(found[name], each, name) for name, each in needed.items() if name in found}


def is_only_compared(saved: SavedGraph, tensor: Tensor) -> bool:
    """Labels meet the network's output, while an input meets a weight first."""
    weights, seen = {weight.op for weight in saved.weights.values()}, set()
    pending: list[Tensor] = [getattr(tensor, "values", tensor)]
    while pending:
        for op in (op for op in pending.pop().consumers() if op not in seen and "gradients" not in op.name):
            seen.add(op)
            for each in op.inputs:
                while each.op.type in ("Identity", "ReadVariableOp", "Enter"):
                    each = each.op.inputs[0]
                if each.op in weights:
                    return False
            is_alone = sum(each.dtype.is_floating and each.op.type != "Const" for each in op.inputs) < 2
            pending += op.outputs if is_alone else []
    return True


def _shape(value: Any) -> tuple[int, ...]:
    return tuple(map(int, value.dense_shape)) if hasattr(value, "dense_shape") else np.shape(value)


def _with_unit_axis(given: tuple[int, ...], shape: tuple[int | None, ...] | None) -> tuple[int, ...] | None:
    """The shape to feed, whatever the number of rows; None if there is none."""
    for each in (given, (*given, 1), given[:-1] if given[-1:] == (1,) else given):
        if shape is None or (
            len(each) == len(shape) and all(size in (None, got) for got, size in zip(each[1:], shape[1:]))
        ):
            return each
    return None


def _fits(value: object, tensor: Tensor) -> bool:
    try:
        _fitted(value, tensor, "")
    except DataError:
        return False
    return True


def _fitted(value: object, tensor: Tensor, name: str) -> Any:
    """An array of the placeholder's dtype, or the entries of a sparse one."""
    if isinstance(tensor, tf.SparseTensor):
        if not sparse.is_sparse(value) and not isinstance(value, tuple):
            value = np.asarray(value)
            value = value[:, None] if value.ndim == 1 else value
            if not tensor.dtype.is_floating and tensor.dtype != tf.string:  # ids, of which 0 is one, and -1 is none
                value = np.argwhere(value != -1), value[value != -1], value.shape
        entries = sparse.entries_of(value, f"The placeholder {name!r}")
        return entries._replace(values=_converted(entries.values, tensor, name))
    if sparse.is_sparse(value):
        entries = sparse.entries_of(value, f"The data for {name!r}")
        value = entries.dense(entries.values)
    array = np.asarray(value)
    shape = _with_unit_axis(array.shape, shape_of(tensor))
    if shape is None:
        raise DataError(
            f"The placeholder {name!r} takes shape {shape_of(tensor)}, but got {array.shape}. Reshape the data to fit."
        )
    return _converted(array.reshape(shape), tensor, name)


def _converted(array: Data, tensor: Tensor, name: str) -> Any:
    is_text = array.dtype.kind in "US" or (
        array.dtype.kind == "O" and all(isinstance(each, (str, bytes)) for each in array.flat)
    )
    if is_text != (tensor.dtype == tf.string):
        raise DataError(f"The placeholder {name!r} takes {tensor.dtype.name}, but got {array.dtype}. Convert the data.")
    if is_text:
        return np.array(
            [each.encode() if isinstance(each, str) else bytes(each) for each in array.flat], object
        ).reshape(array.shape)
    converted = array.astype(tensor.dtype.as_numpy_dtype, copy=False)
    if not tensor.dtype.is_floating and not np.array_equal(array, converted):
        raise DataError(
            f"The placeholder {name!r} takes {tensor.dtype.name}, which cannot hold the data's values. Pass integers."
        )
    return converted


def as_dense(value: Any) -> Any:
    """The value as a dense array, in a form that a sparse placeholder takes too."""
    if not sparse.is_sparse(value):
        return value
    return value.dense(value.values, -1) if value.values.dtype.kind == "i" else value.marked()


def rows_of(values: Mapping[str, Any]) -> int:
    return next((_shape(value)[0] for value in values.values() if _shape(value)), 1)


def _cut(value: Any, start: int, stop: int) -> Any:
    return value.rows(start, stop) if sparse.is_sparse(value) else value[start:stop]


def chunks(values: Mapping[str, Any], inputs: Mapping[str, Any], batch_size: int | None) -> list[dict[str, Any]]:
    """Cuts the rows to `batch_size`, or to the one size that the graph was built for."""
    shapes = {name: shape_of(inputs[name]) or (None,) for name, value in values.items() if _shape(value)}
    fixed = next((shape[0] for name, shape in shapes.items() if shape[0] not in (None, _shape(values[name])[0])), None)
    rows, size = rows_of(values), fixed or batch_size
    if not rows:
        raise DataError("The data has no rows. Pass at least one.")
    if size is None or (size >= rows and fixed is None):
        return [dict(values)]
    if fixed is not None and (rows % fixed or batch_size not in (None, fixed)):
        raise DataError(
            f"The graph was built for batches of exactly {fixed} rows, but got {rows} rows. "
            f"Pass a multiple of {fixed} rows, and leave batch_size out."
        )
    if any(_shape(values[name])[0] != rows for name in shapes):
        raise DataError(f"{listed(list(shapes))} cannot be cut into batches: not all have {rows} rows. Pass one batch.")
    return [
        {name: _cut(value, at, at + size) if name in shapes else value for name, value in values.items()}
        for at in range(0, rows, size)
    ]
