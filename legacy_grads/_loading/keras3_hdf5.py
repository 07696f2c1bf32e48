"""Keras 3 reads the optimizer of its own HDF5 files so that it cannot train: it is built for its own variables."""

from __future__ import annotations

from .._values.framework_types import Model
from .h5 import archive


def restore_optimizer(model: Model, path: str) -> None:
    """Gives a compiled model a new optimizer of the same kind, with the state in the file."""
    import h5py

    with h5py.File(path, "r") as file:
        state = archive.optimizer_state_in(file)
    optimizer = model.optimizer = type(model.optimizer).from_config(model.optimizer.get_config())
    if len(state) > len(optimizer.variables):
        optimizer.build(model.trainable_weights)
    if len(state) == len(optimizer.variables):  # else other weights were frozen when it was compiled
        for variable, value in zip(optimizer.variables, state):
            variable.assign(value)
