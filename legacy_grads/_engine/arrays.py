"""Turns one batch of the user's data into arrays that fit the model."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np
from numpy import ndarray

from .._keras.adapter import Adapter, DeclaredInput
from .._keras.layer_facts import takes_floats
from .._tensorflow.core import is_symbolic
from .._values import nest, sparse
from .._values.batch import Batch, Spec
from .._values.framework_types import Data
from .._values.names import listed, nearest
from ..errors import DataError


class Shaper:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._declared = adapter.declared_inputs()
        outputs = adapter.declared_outputs()
        self._output_count = None if outputs is None else len(nest.flatten(outputs))
        self._float = adapter.float_dtype()

    def batch(self, x: Data, y: Data = None, weights: Data = None) -> Batch:
        """Arrays in their own dtypes, since a large set is cast one chunk at a time."""
        x, y = _with_sparse_rows(x, "x"), _with_sparse_rows(y, "y")
        if self._declared is None:
            x = _arrays(x, "x", None)
            if self._adapter.expands_vectors:
                x = nest.map_leaves(lambda array: array[:, None] if array.ndim == 1 else array, x)
        else:
            x = self._adapter.pack_inputs(_declared_arrays(x, self._declared))
        weights = nest.map_leaves(_without_unit_axis, _arrays(weights, "sample_weight", self._output_count))
        batch = Batch(x, _arrays(y, "y", self._output_count), weights)
        _check_rows(batch)
        return batch

    def spec(self, batch: Batch) -> Batch:
        """What a program for this batch must accept. Axes that may vary are left open."""
        if self._declared is None:
            x = nest.map_leaves(lambda array: Spec(self._input_dtype(array), (None, *array.shape[1:])), batch.x)
            varies = False
        else:
            x = nest.pack(batch.x, list(map(_spec_of_input, self._declared, nest.flatten(batch.x))))
            varies = any(None in each.spec.shape[1:] for each in self._declared)

        def of_labels(array: ndarray) -> Spec:
            inner = [None if varies else size for size in array.shape[1:-1]]
            dtype = self._float if array.dtype.kind in "fb" else "object" if _is_text(array) else array.dtype.name
            return Spec(dtype, (None, *inner, *array.shape[1:][-1:]))

        def of_weights(array: ndarray) -> Spec:
            return Spec(self._float, (None, *(None if varies else size for size in array.shape[1:])))

        return Batch(
            x,
            nest.map_leaves(of_labels, batch.y),
            nest.map_leaves(of_weights, batch.weights),
            None if batch.index is None else Spec("int32", (None,)),
            None if batch.scale is None else Spec("float32", ()),
        )

    def _input_dtype(self, array: ndarray) -> str:
        if _is_text(array):
            return "object"
        is_pixels = array.dtype == np.uint8
        return (
            self._float
            if array.dtype.kind == "f" or is_pixels or takes_floats(self._adapter.model)
            else array.dtype.name
        )

    def fixed_rows(self) -> int | None:
        """The batch size that the model was built for, where no other will do."""
        sizes = [each.spec.shape[0] for each in self._declared or () if each.spec.shape and each.spec.shape[0]]
        is_stateful = any(getattr(layer, "stateful", False) for layer in self._adapter.tree.layers)
        return sizes[0] if sizes and (is_stateful or self._adapter.keeps_own_graph) else None


def _spec_of_input(declared: DeclaredInput, array: Data) -> Spec:
    """A sparse placeholder may have forgotten its shape."""
    shape = array.shape if declared.layout == "sparse" else declared.spec.shape
    return Spec(_fed_dtype(declared), (None, *shape[1:]))


def _fed_dtype(declared: DeclaredInput) -> str:
    return "object" if declared.spec.dtype == "string" else declared.spec.dtype


def rows_of(batch: Batch) -> int:
    return nest.leaves(batch.x)[0].shape[0]


def chunk_of(batch: Batch, spec: Batch, start: int, stop: int) -> Batch:
    def cut(array: Data, its_spec: Spec) -> ndarray:
        return np.asarray(array[start:stop] if array.ndim else array, dtype=its_spec.dtype)

    return nest.pack(batch, [None if a is None else cut(a, s) for a, s in zip(nest.flatten(batch), nest.flatten(spec))])


def _is_text(array: ndarray) -> bool:
    return array.dtype.kind in "USO"


def _without_unit_axis(array: ndarray) -> ndarray:
    return array[..., 0] if array.ndim > 1 and array.shape[-1] == 1 else array


def _with_sparse_rows(data: Data, what: str) -> Any:
    """This comes first, since a `SparseTensorValue` is a tuple that would pass for three arrays."""
    if sparse.is_sparse(data):
        if is_symbolic(getattr(data, "values", None)):
            raise DataError(f"{what} is a symbolic tensor, which has no values. Pass a SciPy matrix.")
        return sparse.SparseRows(sparse.entries_of(data, what))
    if isinstance(data, Mapping):
        return {key: _with_sparse_rows(item, what) for key, item in data.items()}
    if type(data) in (list, tuple) and any(map(sparse.is_sparse, data)):
        return type(data)(_with_sparse_rows(item, what) for item in data)
    return data


def _arrays(data: Data, what: str, count: int | None) -> Any:
    """Keeps dicts, and lists of several arrays. A list of rows becomes one array. `count` arrays are expected."""
    if data is None:
        return None
    if isinstance(data, Mapping):
        return {key: _arrays(value, f"{what}[{key!r}]", None) for key, value in data.items()}
    if isinstance(data, (list, tuple)) and _holds_several(data, count):
        return nest.pack(
            [0] * len(data) if isinstance(data, list) else (0,) * len(data),
            [_arrays(item, what, None) for item in data],
        )
    return _array(data, what)


def _holds_several(data: Sequence[Any], count: int | None) -> bool:
    are_arrays = len(data) > 0 and all(item is None or isinstance(item, Mapping) or _ndim(item) > 0 for item in data)
    if count is None:
        return are_arrays
    if count == 1:
        return are_arrays and len(data) == 1
    return are_arrays or (len(data) == count and all(isinstance(item, (list, tuple)) for item in data))


def _array(data: Data, what: str) -> Any:
    data = _with_sparse_rows(data, what) if sparse.is_sparse(data) else data
    if isinstance(data, sparse.SparseRows):
        return data
    if is_symbolic(data) or "KerasTensor" in type(data).__name__:
        raise DataError(f"{what} is a symbolic tensor, which has no values. Pass arrays, or use lg.from_session.")
    try:
        array = np.asarray(data)
        if array.dtype.kind == "O" and not all(isinstance(item, (str, bytes)) for item in array.flat):
            array = array.astype(np.float64)  # a DataFrame of mixed columns
    except (TypeError, ValueError) as error:
        raise DataError(
            f"{what} is a {type(data).__name__} that does not form an array of numbers ({error}). "
            "Pad rows to one length, and encode what is not a number."
        ) from error
    if array.ndim == 0:
        raise DataError(f"{what} is a single {type(data).__name__}. Pass an array with one entry for each row.")
    return array


def _declared_arrays(x: Data, declared: list[DeclaredInput]) -> list[Any]:
    names = [each.name for each in declared]
    if len(names) > 1 and hasattr(x, "columns") and set(names) <= set(x.columns):
        x = {name: x[name] for name in names}
    if isinstance(x, Mapping):
        for name in names:
            if name not in x:
                raise DataError(f"x has nothing for the input {name!r}.{nearest(name, map(str, x))}")
        arrays = [_array(x[name], f"x[{name!r}]") for name in names]
    elif (
        len(names) == 1
        and isinstance(x, (list, tuple))
        and len(x) == 1
        and _ndim(x[0]) == len(declared[0].spec.shape) - 1 > 1
    ):
        arrays = [_array(x, "x")]  # one row in a list, not one batch in a list
    elif isinstance(x, (list, tuple)) and x and all(_ndim(item) == len(declared[0].spec.shape) > 1 for item in x):
        arrays = [_array(item, "x") for item in x]  # whole batches, however many inputs there are
    else:
        arrays = nest.flatten(_arrays(x, "x", len(names)))
    if len(arrays) != len(names) or any(array is None for array in arrays):
        raise DataError(
            f"The model has {len(names)} input(s), {listed(names)}, but x holds {len(nest.leaves(arrays))}. "
            "Pass a list with one array for each, or a dict by name."
        )
    return [_fitted(array, each) for array, each in zip(arrays, declared)]


def _ndim(value: object) -> int:
    return len(getattr(value, "shape", ()))


def _fitted(array: Data, declared: DeclaredInput) -> Any:
    shape, dtype = declared.spec.shape, declared.spec.dtype
    if declared.layout == "ragged":
        raise DataError(f"The input {declared.name!r} is ragged, which is not supported. Pad its rows, and mask them.")
    if declared.layout == "sparse" and not shape:  # TF 1 forgets it
        shape = array.shape
    if array.shape[0] == 0:
        return array
    if _is_text(array) != (dtype == "string"):
        raise DataError(f"The input {declared.name!r} takes {dtype}, but got {array.dtype}. Convert the data.")
    values = array.entries.values if isinstance(array, sparse.SparseRows) else array
    if "int" in dtype and not np.array_equal(values, values.astype(dtype)):
        raise DataError(f"The input {declared.name!r} takes {dtype}, which cannot hold the values in x. Pass integers.")
    if declared.layout == "sparse" and isinstance(array, sparse.SparseRows):
        array = array.for_a_sparse_input(_fed_dtype(declared))
    if array.ndim == len(shape) - 1 and shape[-1] == 1 and _matches(array.shape, shape[:-1]):
        array = array[..., None]
    elif array.ndim == len(shape) + 1 and array.shape[-1] == 1 and _matches(array.shape[:-1], shape):
        array = array[..., 0]
    if not _matches(array.shape, shape):
        is_one_row = _matches((1, *array.shape), shape)
        raise DataError(
            f"The input {declared.name!r} takes shape {shape}, but got {array.shape}. "
            + ("Add a row axis with x[None], or batch the dataset." if is_one_row else "Reshape the data to fit.")
        )
    return array


def _matches(given: Sequence[int], declared: Sequence[int | None]) -> bool:
    return len(given) == len(declared) and all(size in (None, got) for got, size in zip(given[1:], declared[1:]))


def _check_rows(batch: Batch) -> None:
    if not nest.leaves(batch.x):
        raise DataError("x is empty. Pass the model's input.")
    rows = rows_of(batch)
    if rows == 0:
        raise DataError("The data has no rows. Pass at least one.")
    for what, part in (("x", batch.x), ("y", batch.y), ("sample_weight", batch.weights)):
        for array in nest.leaves(part):
            if array.shape[0] != rows:
                raise DataError(
                    f"x has {rows} rows, but {what} has {array.shape[0]}. Give each the same number of rows."
                )
