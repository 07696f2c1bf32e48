"""A batch in the form that a model's placeholders take."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np

from .._keras import private
from .._values.framework_types import Data, Model


def standardize_user_data(model: Model, x: Data, y: Data, sample_weight: Data = None) -> tuple[list[Any], ...]:
    """What `model._standardize_user_data` gave, to feed a `K.function`.

    Args:
        model: a functional or sequential model.
        x, y, sample_weight: arrays, or lists or dicts of them.

    Returns:
        Three lists of arrays: one for each input, each output, and each output's sample weights.

    Examples:
        >>> pinned.standardize_user_data(model, x, [np.ones(1)])
        ([array([[1., 2.]], dtype=float32)], [array([[1.]])], [array([1.])])
    """
    inputs, outputs = ([private.producer(each).name for each in tensors] for tensors in (model.inputs, model.outputs))
    xs, ys = ([_with_two_axes(each) for each in _listed(*pair)] for pair in ((x, inputs), (y, outputs)))
    weights = [None] * len(ys) if sample_weight is None else _listed(sample_weight, outputs)
    return xs, ys, [np.ones(len(xs[0])) if weight is None else np.asarray(weight) for weight in weights]


def _listed(given: Any, names: Sequence[str]) -> list[Any]:
    if isinstance(given, Mapping):
        return [given.get(name) for name in names]
    is_one_each = isinstance(given, (list, tuple)) and len(given) == len(names) and not np.isscalar(given[0])
    return list(given) if is_one_each else [given]


def _with_two_axes(values: Data) -> Any:
    array = np.asarray(values)
    return array[:, None] if array.ndim == 1 else array
