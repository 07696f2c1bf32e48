"""The public `load`."""

from __future__ import annotations

import os
import zipfile
from typing import Any, Mapping

from .._values import history, model_files
from .._values.files import Path, format_of
from .._values.gradients import load_gradients
from ..errors import FileError
from . import graphs
from .saved_models import load_model


def load(path: Path, custom_objects: Mapping[str, Any] | None = None, *, weights: Path | None = None) -> Any:
    """Opens a saved model, a TF 1 graph, or what a `.save()` of ours wrote. Loading a model runs its code.

    Args:
        path: an `.h5` or `.keras` file, a SavedModel, a checkpoint, a frozen `.pb` or a `model.json`; or saved
            `Gradients`, or a logger's history.
        custom_objects: a model's own classes and functions, and each `Lambda` layer's function, by name.
        weights: the weights of a `model.json`, or the checkpoint of a graph that is saved apart from it.

    Returns:
        What was saved. `lg.gradients` takes a graph in a model's place.

    Raises:
        lg.Error: if the file cannot be opened. The message says what it is, and what to do.

    Examples:
        >>> model.save("model.h5")
        >>> lg.gradients(lg.load("model.h5"), x, y)["dense/bias"].tolist()
        [4.0]
    """
    name = os.fspath(path)
    if weights is not None and not model_files.exists(os.fspath(weights)):
        raise FileError(f"There is no file {os.fspath(weights)!r}. Name the one that holds the weights.")
    if not _is_result(name):
        return open_model(name, custom_objects, None if weights is None else os.fspath(weights))
    return history.load_history(path) if format_of(path) == history.FORMAT else load_gradients(path)


def _is_result(name: str) -> bool:
    """Ours are `.npz` files, under any name."""
    if name.endswith((".h5", ".hdf5", ".keras")) or model_files.is_hdf5(name) or os.path.isdir(name):
        return False
    return name.endswith(".npz") or zipfile.is_zipfile(name)


def open_model(name: str, custom_objects: Mapping[str, Any] | None, weights: str | None) -> Any:
    if graphs.is_graph(name):
        return graphs.load(name, weights)
    return load_model(model_files.resolved(name), custom_objects, weights=weights)
