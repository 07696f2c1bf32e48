"""Fits the arrays of a data file to the inputs of a model or a graph."""

from __future__ import annotations

from typing import Any, Collection, Mapping, Sequence

import numpy as np
from numpy import ndarray

from .._tensorflow.core import tf
from .._values import tables
from .._values.data_files import SPLITS, Images, role_and_split
from .._values.names import listed
from ..errors import DataError


def under_plain_names(arrays: Mapping[str, Any], own: Collection[str], notes: list[str]) -> dict[str, Any]:
    """Names such as `x_train` and `labels` become x and y. The names in `own` are the model's, and stay."""
    found = {name: role_and_split(name) for name in arrays if name not in own}
    roles = {name: each for name, each in found.items() if each is not None}
    split = min((split for role, split in roles.values() if role == "x"), key=SPLITS.index, default="")
    renamed = {name: array for name, array in arrays.items() if name not in roles}
    used = []
    for role in ("x", "y"):
        names = [name for name in roles if roles[name] == (role, "")] or [
            name for name in roles if roles[name] == (role, split)
        ]
        names = [role] if role in names else names
        if len(names) > 1:
            raise DataError(f"The data holds {listed(names)}, and any of them could be {role}. Rename that one {role}.")
        used += names
        renamed.update((role, arrays[name]) for name in names)
    unused = [name for name in roles if name not in used]
    if unused:
        notes.append(f"Of the data's arrays, {listed(unused)} went unused.")
    rest = [name for name in renamed if name != "y"]
    if len(rest) == 1 and rest[0] not in own and rest[0] != "sample_weight":
        renamed["x"] = renamed.pop(rest[0])
    return renamed


def as_inputs(x: Any, shapes: Mapping[str, Sequence[int | None]], notes: list[str]) -> Any:
    """Decodes images, and gives a table's columns to the inputs that they are named after, or else to one."""
    if isinstance(x, Images):
        coloured = [shape for shape in shapes.values() if len(shape) == 4]
        grey = [(*shape, 1) for shape in shapes.values() if len(shape) == 3]
        return _decoded(x, [*coloured, *grey, (None,) * 4][0], notes)
    columns = getattr(getattr(x, "dtype", None), "names", None)
    if columns is None:
        return x
    named = columns_for(shapes, x)
    if shapes and len(named) == len(shapes) and all(len(each) < 2 or each[1] in (1, None) for each in shapes.values()):
        return named
    widths = [shape[1] for shape in shapes.values() if len(shape) == 2]
    if len(shapes) == 1 and widths and widths[0] not in (None, len(columns)):
        raise DataError(
            f"The input takes {widths[0]} columns, but the table has {len(columns)}: {listed(columns)}. "
            "Name the labels' column with --labels, and take out any others."
        )
    if len(columns) > 1:
        notes.append(f"The table's columns were taken in the file's order: {listed(columns)}.")
    return tables.as_matrix(x)


def columns_for(inputs: Collection[str], x: Any) -> dict[str, ndarray]:
    """The columns of a table that inputs are named after."""
    columns = getattr(getattr(x, "dtype", None), "names", None) or ()
    found = {name: tables.column_called(name, columns) for name in inputs}
    return {name: x[column] for name, column in found.items() if column is not None}


def _decoded(images: Images, shape: Sequence[int | None], notes: list[str]) -> ndarray:
    """As `keras.utils.image_dataset_from_directory` does."""
    is_channels_first = shape[1] in (1, 3, 4) and shape[3] not in (1, 3, 4)
    *size, channels = (*shape[2:], shape[1]) if is_channels_first else shape[1:]
    if channels not in (None, 1, 3, 4):
        raise DataError(f"The input takes shape {tuple(shape)}, which is not that of images. Pass an .npy.")
    arrays = []
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        content = tf.compat.v1.placeholder(tf.string, ())
        image = tf.io.decode_image(content, channels or 3, expand_animations=False)
        image = image if None in size else tf.compat.v2.image.resize(image, size)
        for name, file in images.files.items():
            try:
                arrays.append(session.run(image, {content: file}).astype(np.float32))
            except tf.errors.OpError as error:
                raise DataError(
                    f"TensorFlow cannot read {name!r} in {images.folder!r} as an image of {channels or 3} channel(s). "
                    "Convert it to PNG, or take it out."
                ) from error
            if arrays[-1].shape != arrays[0].shape:
                raise DataError(
                    f"The model takes any size, and {name!r} has another than the first image. Give them one size."
                )
    notes.append(
        f"The images were read in the order of their names, at {arrays[0].shape[0]} by {arrays[0].shape[1]}, with "
        "pixels from 0 to 255. If the model takes them scaled, pass an .npy."
    )
    if images.classes:
        notes.append(f"The subfolders {listed(images.classes)} are the classes, counted from 0.")
    return np.stack(arrays).transpose(0, 3, 1, 2) if is_channels_first else np.stack(arrays)


def one_hot(labels: Any, width: int | None) -> Any:
    """Class numbers become rows of that width. Other labels stay."""
    if not isinstance(labels, ndarray) or labels.dtype.kind not in "fiu" or (width or 0) < 2:
        return labels
    if labels.shape[1:] not in ((), (1,)) or np.any(labels % 1):
        return labels
    assert width is not None
    for label in labels[(labels < 0) | (labels >= width)][:1]:
        raise DataError(f"The labels hold the class {label:g}, but the model has {width}. Number them from 0.")
    return (labels.reshape(-1, 1) == np.arange(width)).astype(np.float32)
