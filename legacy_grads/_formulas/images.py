"""What the `ImageDataGenerator` of keras-preprocessing 1.1 computed otherwise than today's."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
from numpy import ndarray

from .._values.framework_types import Data, Function, Module
from ..errors import StackError


def scipy_module(name: str) -> Module:
    try:
        return importlib.import_module(f"scipy.{name}")
    except ImportError as error:
        raise StackError("Turning, shifting and whitening images needs SciPy. Run: pip install scipy") from error


def fit(
    stock_fit: Function, generator: Any, x: Data, augment: bool = False, rounds: int = 1, seed: int | None = None
) -> None:
    """ZCA adds its epsilon to the variances. Today's adds it to the singular values, and so hardly damps anything."""
    if not generator.zca_whitening or np.ndim(x) != 4:
        stock_fit(generator, x, augment, rounds, seed)
        return
    if seed is not None:
        np.random.seed(seed)
    images = np.array(x, generator.dtype)
    images *= generator.rescale or 1
    if augment:
        images = np.array([generator.random_transform(each) for _ in range(rounds) for each in images], images.dtype)
    generator.mean = images.mean((0, generator.row_axis, generator.col_axis), keepdims=True)[0]
    matrix = _whitening((images - generator.mean).reshape(len(images), -1), generator.zca_epsilon)
    generator.zca_whitening_matrix = generator.principal_components = matrix


def _whitening(rows: ndarray, epsilon: float) -> ndarray:
    # NumPy would compute in float64, and find other values for the variances that are only rounding.
    directions, variances, _ = scipy_module("linalg").svd(rows.T @ rows / len(rows))
    return (directions / np.sqrt(variances + epsilon)) @ directions.T
