"""Makes `fit` shuffle arrays as it does on every other side."""

from __future__ import annotations

from typing import Any

from keras.src.trainers.data_adapters import array_slicing
from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter
from numpy import ndarray

from ..._values import nest
from ..._values.framework_types import Data, Function
from ..._values.patching import patched, wrap, wrapped
from .. import streams


class _Reordered:
    """An array of Keras's adapter, with its rows in another order. They are not copied, since they may be many."""

    def __init__(self, rows: Any, order: ndarray) -> None:
        self._rows = rows
        self._order = order

    def __getitem__(self, indices: Any) -> Data:
        return self._rows[self._order[indices]]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._rows, name)


def install() -> None:
    wrap(ArrayDataAdapter, "__init__", _init)
    for name in ("get_jax_iterator", "get_torch_dataloader", "get_numpy_iterator"):
        wrap(ArrayDataAdapter, name, _iterate)


def _init(original: Function, adapter: Any, *args: Any, **kwargs: Any) -> None:
    original(adapter, *args, **kwargs)
    if adapter._shuffle and adapter._shuffle != "batch":
        adapter._shuffle, adapter.row_order = False, streams.row_order(adapter._num_samples)


def _iterate(original: Function, adapter: Any, *args: Any, **kwargs: Any) -> Any:
    if not hasattr(adapter, "row_order"):
        return original(adapter, *args, **kwargs)

    def reordered(convert: Function, *args: Any, **kwargs: Any) -> Any:
        return nest.map_leaves(lambda rows: _Reordered(rows, adapter.row_order), convert(*args, **kwargs))

    with patched(array_slicing, "convert_to_sliceable", wrapped(array_slicing.convert_to_sliceable, reordered)):
        return original(adapter, *args, **kwargs)
