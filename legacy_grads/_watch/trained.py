"""Reads the file of trained weights from which an old program starts."""

from __future__ import annotations

from typing import Sequence

import numpy as np
from numpy import ndarray

from .._compare.records.steps import Weight
from .._tensorflow.core import tf
from .._values import names
from .._values.model_files import is_hdf5
from ..errors import FileError


class Trained:
    def __init__(self, path: str) -> None:
        self._path = path
        self._values: dict[str, ndarray] = {}

    def values_for(self, weights: Sequence[Weight]) -> dict[str, ndarray]:
        """One that belongs to no layer and does not train may be missing, as an accumulator is."""
        self._values = self._values or (_in_hdf5(self._path) if is_hdf5(self._path) else _in_checkpoint(self._path))
        for weight in weights:
            value = self._values.get(weight.key)
            if value is None and (weight.is_trainable or weight.layer or weight.leaf.startswith("moving_")):
                raise FileError(
                    f"{self._path!r} has no weight {weight.key!r}.{names.nearest(weight.key, self._values)} Give a "
                    "checkpoint of `tf.train.Saver`, or an .h5 file, that this program has saved."
                )
            if value is not None and value.shape != weight.shape:
                raise FileError(
                    f"In {self._path!r}, {weight.key!r} has the shape {value.shape} and not {weight.shape}. Run the "
                    "program with the arguments that it was trained with."
                )
        return {weight.key: self._values[weight.key] for weight in weights if weight.key in self._values}


def _in_checkpoint(path: str) -> dict[str, ndarray]:
    prefix = path[: -len(".index")] if path.endswith(".index") else path
    try:
        reader = tf.train.load_checkpoint(prefix)
    except (ValueError, RuntimeError, tf.errors.OpError):
        raise FileError(f"{path!r} is neither a checkpoint nor an .h5 file. Name one, as in model.ckpt-1000.") from None
    return {name: np.asarray(reader.get_tensor(name)) for name in reader.get_variable_to_shape_map()}


def _in_hdf5(path: str) -> dict[str, ndarray]:
    """Under the keys that the watcher gives them: each weight's layer, and the last part of its name."""
    import h5py

    found: dict[str, ndarray] = {}
    with h5py.File(path, "r") as file:
        layers = file.get("model_weights", file)
        for layer in map(tf.compat.as_str, layers.attrs.get("layer_names", ())):
            for name in map(tf.compat.as_str, layers[layer].attrs["weight_names"]):
                parts = name.partition(":")[0].split("/")
                owner = layer if layer in parts else parts[0]  # else the layer is a nested model
                found[names.unused(f"{owner}/{parts[-1]}", found)] = layers[layer][name][()]
    return found
