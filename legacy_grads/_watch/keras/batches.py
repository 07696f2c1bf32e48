"""Names the arrays of a batch, as Keras hands it to `train_step`."""

from __future__ import annotations

from typing import Any, Callable, Iterable

import numpy as np
from numpy import ndarray

from ..._compare.records.steps import RATE
from ..._keras.families import is_stock
from ..._values.framework_types import Data

PARTS = ("x", "y", "sample_weight")
_CHANGING = (
    "rotation_range",
    "width_shift_range",
    "height_shift_range",
    "shear_range",
    "brightness_range",
    "zca_whitening",
)


def parts_of(batch: Data) -> tuple[Data, Data, Data]:
    """Its x, y and sample weights."""
    x, y, weights = (*(batch if isinstance(batch, tuple) and len(batch) <= len(PARTS) else (batch,)), None, None)[:3]
    return x, y, weights


def named_leaves(batch: Data, flatten: Callable[[Data], list[Any]]) -> dict[str, Any]:
    """In the order of `flatten`, under names such as "x 0"."""
    names = [f"{name} {at}" for name, part in zip(PARTS, parts_of(batch)) for at in range(len(flatten(part)))]
    return dict(zip(names, flatten(batch)))


def of_skipped_step(arrays: dict[str, Any], rate: float | None) -> list[tuple[str, ndarray]]:
    """What is compared of a batch that is not trained on. `arrays` are its named leaves."""
    numbers = {name: each for name, each in arrays.items() if isinstance(each, ndarray) and each.dtype.kind in "fiub"}
    return [*((name.split()[0], each) for name, each in numbers.items()), *as_data([rate])]


def augmentation_of(data: Data) -> str:
    """For the batches of an ImageDataGenerator, as in `Facts`."""
    generator = getattr(data, "image_data_generator", None)
    if generator is None or not is_stock(generator):
        return ""
    changing = [np.array(getattr(generator, name, 0)).ravel().tolist() for name in _CHANGING]
    zoom = np.ravel(generator.zoom_range).astype(float).tolist()
    is_changed = zoom != [1, 1] or any(map(any, changing))
    return str([changing, zoom, generator.rescale]) if is_changed else ""


def as_data(rates: Iterable[float | None]) -> list[tuple[str, ndarray]]:
    return [(RATE, np.array(rate)) for rate in rates if rate is not None]
