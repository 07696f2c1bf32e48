"""Opens saved models without running another Python's bytecode, which can crash this one."""

from __future__ import annotations

import importlib
import os
from typing import Any, Mapping

from .._changes.versions import Version
from .._loading.h5.archive import Config, decode, texts_in
from .._loading.h5.custom import CustomObjects
from .._loading.h5.lambdas import Lambdas
from .._values.framework_types import FilePath, Module
from . import stock


def with_safe_lambda(
    model: Config, version: str, custom_objects: Mapping[str, Any] | None, keras: Module
) -> dict[str, Any]:
    """The custom objects, with a `Lambda` that takes its function from them if the saved one cannot run here."""
    given = {"tf": importlib.import_module("tensorflow"), **(custom_objects or {})}
    lambdas = Lambdas(model, Version.of(version), CustomObjects(given, keras), keras)
    return {"Lambda": lambdas.for_keras(), **(custom_objects or {})}


def load_model(filepath: FilePath, custom_objects: Mapping[str, Any] | None = None, *args: Any, **kwargs: Any) -> Any:
    import h5py

    if isinstance(filepath, (str, os.PathLike)) and h5py.is_hdf5(filepath):
        with h5py.File(filepath, "r") as file:
            version, config = texts_in(file, "keras_version", "model_config")
        if config:
            keras = importlib.import_module("tensorflow.keras")
            custom_objects = with_safe_lambda(decode(config), version, custom_objects, keras)
    return stock.source("saving.saving_api").load_model(filepath, custom_objects, *args, **kwargs)
