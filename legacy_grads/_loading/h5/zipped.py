"""Reads a `.keras` file of Keras 2 into the form that its `.h5` files have."""

from __future__ import annotations

import json
import zipfile
from typing import Any

import numpy as np

from ..._changes.versions import Version
from . import archive, trees
from .archive import Archive, Config, is_object

_FIRST_RATES = {"sgd": 0.01}  # of an optimizer that is given by its name; the others start from 0.001
_NAMES = ("SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "AdamW", "Adamax", "Nadam", "Ftrl", "Adafactor", "Lion")


def read(path: str, version: str) -> Archive:
    with zipfile.ZipFile(path) as packed:
        model = json.loads(packed.read("config.json"), object_hook=_decoded)
    arrays = trees.in_file(path) or {}
    if model["class_name"] == "Sequential":
        model["config"].setdefault("build_input_shape", model.get("build_config", {}).get("input_shape"))
    archive.name_all_layers(model, [])
    training, state = _training(model.pop("compile_config", None)), trees.optimizer_state(arrays)
    return Archive(Version.of(version), "tensorflow", model, training, {}, state, by_path=arrays)


def _decoded(value: Config) -> Any:
    if not is_object(value):
        return value
    kind, config = value["class_name"], value["config"]
    if kind == "__tuple__":
        return tuple(config)
    if kind in ("__numpy__", "__tensor__"):
        return np.array(config["value"], config["dtype"])
    if ">" in (value.get("registered_name") or "") and kind != "function":
        value["class_name"] = value["registered_name"]
    return archive.decoded(value)


def _training(compiled: Config | None) -> Config | None:
    if not compiled or compiled.get("optimizer") is None:
        return None
    optimizer = compiled["optimizer"]
    if isinstance(optimizer, str):
        kind = next((name for name in _NAMES if name.lower() == optimizer.lower()), optimizer)
        config = {"learning_rate": _FIRST_RATES.get(kind.lower(), 0.001), "is_legacy_optimizer": False}
        optimizer = {"class_name": kind, "config": config}
    return {**compiled, "optimizer_config": optimizer}
