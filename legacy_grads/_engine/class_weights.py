"""Folds class weights into sample weights, by the rules of the model's own Keras."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from .._keras.adapter import Adapter
from .._values import nest
from .._values.align import per_output
from .._values.batch import Batch
from .._values.framework_types import Data
from ..errors import DataError


def with_class_weights(batch: Batch, class_weight: Data, adapter: Adapter) -> Batch:
    if class_weight is None:
        return batch
    if not isinstance(class_weight, Mapping):
        raise DataError("class_weight must be a dict from class to weight. Convert it with dict(enumerate(weights)).")
    if batch.y is None:
        raise DataError("class_weight needs labels, and there are none. Pass y.")
    if batch.weights is not None and adapter.both_weights == "refused":
        raise DataError("Keras 3 refuses class_weight together with sample_weight. Multiply them into sample_weight.")
    labels = nest.leaves(batch.y)
    if not any(isinstance(value, Mapping) for value in class_weight.values()):
        if len(labels) > 1:
            raise DataError("With several outputs, class_weight must hold a dict for each output by name.")
        given = next(iter(nest.leaves(batch.weights)), None)
        return batch._replace(weights=_combined(labels[0], given, class_weight, adapter))
    outputs = adapter.declared_outputs()
    outputs = labels if outputs is None else outputs
    names = adapter.output_names(len(nest.flatten(outputs)))
    boxed = {name: _OpaqueDict(table) for name, table in class_weight.items()}
    columns = [
        per_output(given, what, outputs, names)
        for given, what in ((batch.y, "labels"), (batch.weights, "sample weights"), (boxed, "class weights"))
    ]
    return batch._replace(
        weights=[given if box is None else _combined(y, given, box.table, adapter) for y, given, box in zip(*columns)]
    )


class _OpaqueDict:
    """Keeps a dict from being taken for a structure."""

    def __init__(self, table: Mapping[Any, float]) -> None:
        self.table = table


def _combined(y: ndarray, given: ndarray | None, table: Mapping[Any, float], adapter: Adapter) -> ndarray:
    if given is not None and adapter.both_weights == "sample":
        return given
    weights = weights_of_rows(y[:], table, adapter.missing_class_weighs_one)  # sparse labels turn dense
    return weights if given is None else (weights.T * given.T).T


def weights_of_rows(y: ndarray, table: Mapping[Any, float], missing_weighs_one: bool) -> ndarray:
    if y.ndim > 1:
        y = y.argmax(-1) if y.shape[-1] > 1 else y[..., 0]
    classes, inverse = np.unique(np.round(y).astype(np.int64), return_inverse=True)
    table = {int(key): value for key, value in table.items()}
    missing = [int(cls) for cls in classes if cls not in table]
    if missing and not missing_weighs_one:
        raise DataError(f"class_weight has no weight for the classes {missing}, which are in y. Add them.")
    return np.array([table.get(cls, 1.0) for cls in classes], np.float64)[inverse].reshape(y.shape)
