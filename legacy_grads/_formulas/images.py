"""What the `ImageDataGenerator` of keras-preprocessing 1.1 computed otherwise than today's."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
from numpy import ndarray

from .._values.framework_types import Data, Function, Module
from ..errors import StackError


def _scipy(name: str) -> Module:
    try:
        return importlib.import_module(f"scipy.{name}")
    except ImportError as error:
        raise StackError("Turning, shifting and whitening images needs SciPy. Run: pip install scipy") from error


def warped(
    x: Data,
    theta: float = 0,
    tx: float = 0,
    ty: float = 0,
    shear: float = 0,
    zx: float = 1,
    zy: float = 1,
    row_axis: int = 0,
    col_axis: int = 1,
    channel_axis: int = 2,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    order: int = 1,
) -> Data:
    """`apply_affine_transform`. Today's swaps the two axes, and turns about another centre."""
    if (theta, tx, ty, shear, zx, zy) == (0, 0, 0, 0, 1, 1):
        return x
    turn, slant = np.radians([theta, shear])
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    matrix = rotation @ np.array([[1, -np.sin(slant)], [0, np.cos(slant)]]) @ np.diag([zx, zy])
    centre = np.array([x.shape[row_axis], x.shape[col_axis]]) / 2 + 0.5
    offset = centre + rotation @ [tx, ty] - matrix @ centre
    transform, channels = _scipy("ndimage").affine_transform, np.moveaxis(x, channel_axis, 0)
    return np.stack(
        [transform(each, matrix, offset, order=order, mode=fill_mode, cval=cval) for each in channels], channel_axis
    )


class Brightness:
    """That of Pillow's `ImageEnhance` as it was. It rounded down, where today's rounds to the nearest level."""

    def __init__(self, image: Any) -> None:
        self.image = image

    def enhance(self, factor: float) -> Any:
        levels = np.arange(256, dtype="float32")
        scaled = np.clip(levels * np.float32(factor), 0, 255)
        table = np.concatenate([levels if band == "A" else scaled for band in self.image.getbands()])
        return self.image.point(table.astype("uint8").tolist())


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
    directions, variances, _ = _scipy("linalg").svd(rows.T @ rows / len(rows))
    return (directions / np.sqrt(variances + epsilon)) @ directions.T
