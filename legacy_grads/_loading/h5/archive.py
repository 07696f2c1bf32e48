"""Reads an .h5 model file into plain values."""

from __future__ import annotations

import json
import re
from typing import Any, Iterator, NamedTuple

import numpy as np
from numpy import ndarray

from ..._changes.versions import TF_1_15, Version
from ..._values.framework_types import Config as Config
from ..._values.framework_types import H5Group
from . import trees

MODELS = ("Sequential", "Model", "Functional")
MODEL_WEIGHTS = "top_level_model_weights"
# The loader's own classes, in a file saved from a model that it made. Keras 2's wrappers leave out the package.
_KERAS2_PREFIXES = "StateFirst|Repeating|CornerAligned|MaskBlind|MaskEnding|MaskPassing|OldStatistics"
KERAS2_VARIANT = re.compile(
    rf"(?:legacy_grads>)?((?:{_KERAS2_PREFIXES})+)"
    r"(RNN|SimpleRNN|GRU|LSTM|ConvLSTM2D|UpSampling2D|Softmax|ReLU|BatchNormalization)"
)


class SavedWeight(NamedTuple):
    name: str
    value: ndarray


class Archive(NamedTuple):
    writer: Version  # the Keras that saved the file
    backend: str
    model: Config
    training: Config | None
    weights: dict[str, list[SavedWeight]]  # by the name of a layer of the outermost model
    optimizer_state: list[ndarray]
    is_by_order: bool = False  # whether the weights came apart, perhaps from layers of other names
    by_path: dict[str, ndarray] | None = None  # in place of `weights`, in the formats that `trees` reads

    @property
    def float_dtype(self) -> str:
        found = {weight.value.dtype.name for group in self.weights.values() for weight in group}
        found.update(value.dtype.name for path, value in (self.by_path or {}).items() if not path.startswith("metrics"))
        return next((name for name in ("float32", "float64", "float16") if name in found), "float32")

    @property
    def has_tf1_initializers(self) -> bool:
        """Whether an initializer has a dtype. That tells TF 1.15 from TF 2.0 and 2.1, which sign their files alike."""
        objects = (entry["config"] for _, entry in objects_in(self.model))
        return any("dtype" in config and "name" not in config for config in objects)

    @property
    def is_early_tf2(self) -> bool:
        return self.writer == TF_1_15 and not self.has_tf1_initializers


def read(path: str) -> Archive:
    import h5py

    with h5py.File(path, "r") as file:
        weights = weights_in(file)
        state = optimizer_state_in(file)
        version, backend, model, training = texts_in(
            file, "keras_version", "backend", "model_config", "training_config"
        )
    config = decode(model)
    name_all_layers(config, [group for group in weights if group != MODEL_WEIGHTS])
    return Archive(Version.of(version), backend, config, decode(training) if training else None, weights, state)


def read_apart(model: str, version: str, weights_path: str) -> Archive:
    import h5py

    weights, backend, by_path = {}, "tensorflow", trees.in_file(weights_path)
    if by_path is None:
        with h5py.File(weights_path, "r") as file:
            weights, (backend,) = weights_in(file), texts_in(file, "backend")
    config = decode(model)
    name_all_layers(config, [group for group in weights if group != MODEL_WEIGHTS])
    return Archive(Version.of(version), backend, config, None, weights, [], is_by_order=True, by_path=by_path)


def texts_in(file: H5Group, *attributes: str) -> list[str]:
    """The file's attributes as text. Empty for an attribute that the file lacks."""
    return [_text(file.attrs.get(name, "")) for name in attributes]


def weights_in(file: H5Group) -> dict[str, list[SavedWeight]]:
    """By layer, from a file of weights or of a whole model."""
    stored = file.get("model_weights", file)
    groups = _names(stored, "layer_names")
    if MODEL_WEIGHTS in stored:
        groups.append(MODEL_WEIGHTS)
    return {group: _arrays_in(stored[group]) for group in groups}


def optimizer_state_in(file: H5Group) -> list[ndarray]:
    return [weight.value for weight in _arrays_in(file["optimizer_weights"])] if "optimizer_weights" in file else []


def _arrays_in(group: H5Group) -> list[SavedWeight]:
    return [SavedWeight(name, np.asarray(group[name])) for name in _names(group, "weight_names")]


def name_all_layers(model: Config, groups: list[str]) -> None:
    """A custom layer's config may lack its name, and a Sequential notes it nowhere else."""
    for _, entry in objects_in(model):
        layers = settings(entry)["layers"] if entry["class_name"] == "Sequential" else []
        for back, layer in enumerate(reversed(layers), 1):
            if "name" not in settings(layer):
                layer["name"] = groups[-back] if entry is model and groups else f"{layer['class_name']}_{back}"


def decode(text: str) -> Config:
    return json.loads(text, object_hook=decoded)


def decoded(value: Config) -> Any:
    kind = value.get("class_name")
    if kind in ("__tuple__", "TensorShape") and "items" in value:
        return None if value["items"] is None else tuple(value["items"])
    if kind == "__ellipsis__":
        return ...
    variant = KERAS2_VARIANT.fullmatch(kind) if isinstance(kind, str) else None
    if variant:
        return {**value, "class_name": variant.group(2), "variants": re.findall(_KERAS2_PREFIXES, variant.group(1))}
    return with_arrays(value)


def with_arrays(value: object) -> Any:
    if isinstance(value, dict) and value.get("type") == "ndarray" and "value" in value:
        return np.array(value["value"]) if isinstance(value["value"], list) else value["value"]
    return value


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _names(group: H5Group, key: str) -> list[str]:
    """A list too long for one attribute is stored in numbered pieces."""
    if key in group.attrs:
        return [_text(name) for name in group.attrs[key]]
    pieces = [group.attrs[f"{key}{i}"] for i in range(len(group.attrs)) if f"{key}{i}" in group.attrs]
    return [_text(name) for piece in pieces for name in piece]


def is_object(value: object) -> bool:
    """Whether this is how Keras writes down an instance of a class."""
    return isinstance(value, dict) and "class_name" in value and "config" in value


def settings(entry: Config) -> Config:
    """An object's config as a dict. Before Keras 2.2.3, that of a Sequential is the bare list of its layers."""
    return {"layers": entry["config"]} if isinstance(entry["config"], list) else entry["config"]


def name_of(entry: Config) -> str:
    return entry.get("name") or settings(entry).get("name") or entry["class_name"]


def objects_in(value: Any, path: str = "") -> Iterator[tuple[str, Config]]:
    """Each object at any depth, with the names of those around it, each followed by a slash."""
    if is_object(value) and isinstance(value["config"], (dict, list)):
        yield path, value
        yield from objects_in(value["config"], f"{path}{name_of(value)}/")
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from objects_in(item, path)
