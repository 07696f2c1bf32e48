"""Keras 2.2.4 wrote and read HDF5, whatever the file was called."""

from __future__ import annotations

import contextlib
import importlib
import io
import json
import warnings
from typing import Any

import h5py

from ..._loading.h5.archive import decode
from .. import stock
from ..facade import Facade
from ..saved_lambdas import text, with_safe_lambda
from . import optimizers
from .scope import scoped

_hdf5 = stock.source("saving.legacy.hdf5_format")
_COMPILE_ARGUMENTS = ("loss", "metrics", "loss_weights", "sample_weight_mode", "weighted_metrics")


def _opened(file: Any) -> Any:
    return contextlib.nullcontext(file) if isinstance(file, h5py.Group) else h5py.File(file, "r")


def save_model(model: Any, filepath: Any, overwrite: bool = True, include_optimizer: bool = True) -> None:
    _hdf5.save_model_to_hdf5(model, filepath, overwrite, include_optimizer)


def load_weights(model: Any, filepath: Any, by_name: bool, skip_mismatch: bool, reshape: bool = False) -> None:
    with _opened(filepath) as file:
        group = file["model_weights"] if "layer_names" not in file.attrs and "model_weights" in file else file
        if by_name:
            _hdf5.load_weights_from_hdf5_group_by_name(group, model, skip_mismatch)
        else:
            _hdf5.load_weights_from_hdf5_group(group, model)


def load_weights_from_hdf5_group(f: Any, layers: Any, reshape: bool = False) -> None:
    _hdf5.load_weights_from_hdf5_group(f, _Holder(layers))


def load_weights_from_hdf5_group_by_name(
    f: Any, layers: Any, skip_mismatch: bool = False, reshape: bool = False
) -> None:
    _hdf5.load_weights_from_hdf5_group_by_name(f, _Holder(layers), skip_mismatch)


def save_weights_to_hdf5_group(f: Any, layers: Any) -> None:
    _hdf5.save_weights_to_hdf5_group(f, _Holder(layers))


class _Holder:
    """These functions took a list of layers, and now take a model."""

    def __init__(self, layers: Any) -> None:
        self.layers = list(layers)
        self._trainable_weights: list[Any] = []
        self._non_trainable_weights: list[Any] = []


@scoped
def model_from_config(config: Any, custom_objects: Any = None) -> Any:
    version = config.get("keras_version", "2.2.4")
    objects = with_safe_lambda(config, version, custom_objects, importlib.import_module("keras"))
    return stock.source("layers").deserialize(config, custom_objects=objects, use_legacy_format=True)


def model_from_json(json_string: str, custom_objects: Any = None) -> Any:
    return model_from_config(decode(json_string), custom_objects)


def load_model(filepath: Any, custom_objects: Any = None, compile: bool = True) -> Any:
    with _opened(filepath) as file:
        if "model_config" not in file.attrs:
            raise ValueError(f"{filepath} holds no model. If it holds weights, build the model and call load_weights.")
        config = {**decode(text(file.attrs["model_config"])), "keras_version": text(file.attrs["keras_version"])}
        model = model_from_config(config, custom_objects)
        _hdf5.load_weights_from_hdf5_group(file["model_weights"], model)
        if compile and "training_config" in file.attrs:
            with stock.source("saving.object_registration").CustomObjectScope(custom_objects or {}):
                _compile(model, json.loads(text(file.attrs["training_config"])), file)
    return model


def _compile(model: Any, saved: dict[str, Any], file: Any) -> None:
    model.compile(optimizers.get(saved["optimizer_config"]), **{key: saved.get(key) for key in _COMPILE_ARGUMENTS})
    if "optimizer_weights" not in file or not model.inputs:
        return
    model._make_train_function()
    try:
        model.optimizer.set_weights(_hdf5.load_optimizer_weights_from_hdf5_group(file))
    except ValueError as error:
        warnings.warn(f"The optimizer starts afresh, since its saved state does not fit: {error}", stacklevel=3)


def to_bytes(model: Any) -> bytes:
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        save_model(model, file)
    return buffer.getvalue()


def from_bytes(data: bytes) -> Any:
    keras = importlib.import_module("keras")
    if not isinstance(keras, Facade):  # the real one, which is to have a model of its own classes
        with h5py.File(io.BytesIO(data), "r") as file:
            return keras.models.load_model(file)
    importlib.import_module(f"{__package__}.mirrors")  # a child process may get a model before it has used Keras
    return load_model(io.BytesIO(data))
