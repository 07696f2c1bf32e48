"""Opens a saved model in a Keras that reads it as it was meant."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import os
import zipfile
from typing import Any, Mapping, NamedTuple

from .._keras import old_code, process
from .._keras.families import Family, default_family, family_of_class
from .._tensorflow.core import process_mode, release, tf
from .._values import model_files
from .._values.files import Path
from .._values.framework_types import Module
from .._values.model_files import is_hdf5
from .._values.names import listed
from ..errors import FileError
from . import h5, keras3_hdf5
from .h5.custom import KERAS_MODULES, CustomObjects, Refusal

_KINDS = "an .h5 or .keras file, a SavedModel, a checkpoint, a frozen .pb, or a model.json with --weights"
_FROM_KERAS1 = (
    "Only standalone Keras 2 reads the files of Keras 1. Use the side tf1.15; or there open it with lg.load, and "
    "save it again with model.save."
)


class SavedFile(NamedTuple):
    keras: str  # the version that wrote it, such as 2.2.4, 2.2.4-tf or 3.5.0
    config: str


def inspect_file(path: Path) -> SavedFile:
    """Reads who wrote the file. It needs no TensorFlow, so a side can pick its Keras by it."""
    name = os.fspath(path)
    if not model_files.exists(name):
        raise FileError(f"There is no file {name!r}. Check the path.")
    if model_files.is_graph_file(name) or model_files.saved_model_file(model_files.resolved(name)):
        return SavedFile("2-tf", "")
    if os.path.isdir(name):
        content = listed(sorted(os.listdir(name))) or "nothing"
        raise FileError(
            f"The folder {name!r} holds no saved_model.pb and no checkpoint, but {content}. "
            "Name the model's own file or folder."
        )
    if model_files.is_architecture(name):
        return _inspect_architecture(name)
    model_files.refuse_other_kinds(name)
    try:
        if is_hdf5(name):
            return _inspect_hdf5(name)
        with zipfile.ZipFile(name) as archive:
            return SavedFile(
                json.loads(archive.read("metadata.json"))["keras_version"], archive.read("config.json").decode()
            )
    except (OSError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
        if not name.endswith((".h5", ".hdf5", ".keras")) and not is_hdf5(name):
            raise FileError(f"{name!r} is no model that can be opened. Name {_KINDS}.") from error
        raise FileError(
            f"{name!r} is damaged, or is not a saved Keras model ({error}). Save the model again."
        ) from error


def _inspect_architecture(name: str) -> SavedFile:
    try:
        with open(name, encoding="utf-8-sig") as file:
            text = file.read()
        content = json.loads(text)
    except (OSError, ValueError) as error:
        raise FileError(
            f"{name!r} cannot be read as JSON in UTF-8 ({error}). Write it with model.to_json()."
        ) from error
    if isinstance(content, str):  # json.dump(model.to_json(), file)
        with contextlib.suppress(ValueError):
            text, content = content, json.loads(content)
    if isinstance(content, dict) and "modelTopology" in content:
        raise FileError(f"{name!r} is a model of TensorFlow.js. Name the one that it was converted from.")
    if not h5.archive.is_object(content):
        raise FileError(f"{name!r} is JSON, but no Keras model. Name the file that model.to_json() wrote.")
    return SavedFile(content.get("keras_version") or ("3" if "module" in content else "2.2.4"), text)


def _inspect_hdf5(name: str) -> SavedFile:
    if importlib.util.find_spec("h5py") is None:
        tf.__version__  # noqa: B018 (says so if TensorFlow, which brings h5py, is missing)
    import h5py

    with h5py.File(name, "r") as file:
        version, config = h5.archive.texts_in(file, "keras_version", "model_config")
        has_weights = bool(version) or "layers" in file or "layer_names" in file.attrs
    if not config and not has_weights:
        raise FileError(f"{name!r} is an HDF5 file, but not one of Keras. Name {_KINDS}.")
    if not config:
        raise FileError(
            f"{name!r} holds weights but no model. Name the model.json, and pass this file as --weights; "
            "or load the weights in a function and name that as file.py:function."
        )
    return SavedFile(version, config)


def load_model(
    path: Path,
    custom_objects: Mapping[str, Any] | None = None,
    family: Family | None = None,
    weights: str | None = None,
) -> Any:
    name, saved = os.fspath(path), inspect_file(path)
    if not isinstance(custom_objects or {}, Mapping):
        raise FileError(f"custom_objects is a {type(custom_objects).__name__}. Pass a dict from names to objects.")
    if model_files.is_graph_file(name):
        raise FileError(f"{name!r} is a TensorFlow graph or checkpoint, which holds no Keras model. Use lg.load.")
    is_architecture = model_files.is_architecture(name)
    _require_weights_if_lacking(name, is_architecture, weights)
    family = family or _reader(saved, custom_objects)
    h5.register_those_in(saved.config, family)
    is_rebuilt = release(saved.keras)[:1] == (2,) and (is_hdf5(weights or name) or family.is_keras3)
    is_foreign = family.is_keras3 != (release(saved.keras) >= (3,))
    advice = "Open it with Keras 2: pip install tf-keras." if family.is_keras3 else "Open it with Keras 3."
    if family.is_keras3 and os.path.isdir(name):
        raise FileError(f"{name!r} is a SavedModel of Keras 2, which Keras 3 does not open. {advice}")
    if is_foreign and family.is_keras3 and "hard_sigmoid" in saved.config and not is_rebuilt:
        raise FileError(
            f"{name!r} was saved by Keras {saved.keras} and uses hard_sigmoid, "
            f"which Keras 3 computes differently. {advice}"
        )
    try:
        with h5.stand_ins.loading.entered():
            if not is_rebuilt:
                return _loaded_by_keras(name, saved, weights, family, custom_objects)
            if weights is not None:
                return h5.load_apart(saved.config, saved.keras, weights, family, custom_objects)
            return (h5.load if is_hdf5(name) else h5.load_zipped)(name, saved.keras, family, custom_objects)
    except Refusal as refusal:
        raise FileError(f"Cannot open {name!r}, saved by Keras {saved.keras}: {refusal}") from refusal.__cause__
    except Exception as error:  # whatever the file's own code or a damaged config raises
        if is_rebuilt or not is_foreign:
            advice = (
                "If it has custom objects, pass them as custom_objects (--custom-objects FILE.py on the command "
                "line). If it is damaged, save the model again."
            )
        if not is_rebuilt and ("legacy_grads._pinned" in saved.config or "'legacy_grads>" in str(error)):
            advice = (
                "It may hold pins. Open it with pinned.load_model; or first run `from legacy_grads.pinned import "
                "load_model`, on the command line in the file of --custom-objects."
            )
        if release(saved.keras)[:1] == (1,) and (family.is_keras3 or release(tf.__version__) >= (2,)):
            advice = _FROM_KERAS1
        cause, advice = " ".join(str(error).split())[:300], old_code.fix_for(error) or advice
        raise FileError(f"{family} cannot open {name!r}, saved by Keras {saved.keras}: {cause} {advice}") from error


def _loaded_by_keras(
    name: str, saved: SavedFile, weights: str | None, family: Family, custom_objects: Mapping[str, Any] | None
) -> Any:
    objects = CustomObjects(custom_objects, family.api).for_keras()
    if weights is None:
        model = family.api.models.load_model(name, custom_objects=objects)
        if family.is_keras3 and is_hdf5(name) and getattr(model, "optimizer", None) is not None:
            with family.api.saving.custom_object_scope(objects):  # a schedule may be the user's own
                keras3_hdf5.restore_optimizer(model, name)
        return model
    model = family.api.models.model_from_json(saved.config, custom_objects=objects)
    status = model.load_weights(model_files.checkpoint_prefix(weights) or weights)
    if status is not None:  # a checkpoint that lacks a weight leaves it as it was
        status.assert_existing_objects_matched()
    return model


def _require_weights_if_lacking(name: str, is_architecture: bool, weights: str | None) -> None:
    if is_architecture and weights is None:
        beside = sorted(
            each for each in os.listdir(os.path.dirname(name) or os.curdir) if each.endswith((".h5", ".hdf5"))
        )
        raise FileError(
            f"{name!r} holds a model's layers, but no weights. Name their file with --weights, or weights= in Python."
            + (f" Beside it: {listed(beside)}." if beside else "")
        )
    if weights is not None and not is_architecture:
        raise FileError(f"{name!r} has weights of its own. Leave out --weights, which is for a model.json or a graph.")
    if weights is not None and not (
        is_hdf5(weights) or zipfile.is_zipfile(weights) or model_files.checkpoint_prefix(weights)
    ):
        raise FileError(f"{weights!r} is no file of weights. Name the one that model.save_weights wrote.")


def _reader(saved: SavedFile, custom_objects: Mapping[str, Any] | None) -> Family:
    """On a side that names its Keras, that one is used, even if another would read the file better."""
    if not process.is_on_tensorflow():
        return _imported("keras")
    keep_keras = process.is_keras_chosen()
    # The layers of one Keras do not work in a model of another.
    classes = [
        value for key, value in (custom_objects or {}).items() if isinstance(value, type) and f'"{key}"' in saved.config
    ]
    owners = set(
        filter(None, (family_of_class(cls) for cls in classes if not cls.__module__.startswith(KERAS_MODULES)))
    )
    if len(owners) == 1 and not keep_keras:
        return owners.pop()
    if release(tf.__version__) < (2,):
        is_standalone = "-tf" not in saved.keras and process_mode() == "graph"
        return _imported("keras") if is_standalone and importlib.util.find_spec("keras") else _of(tf.keras)
    family = default_family()
    if family is None:
        raise FileError("No Keras is installed to open the model with. Install one: pip install keras")
    wants_keras3 = release(saved.keras) >= (3,)
    if not keep_keras and family.is_keras3 != wants_keras3 and release(tf.__version__) >= (2, 16):
        other = "keras" if wants_keras3 else "tf_keras"
        if importlib.util.find_spec(other):
            return _imported(other)
    return family


def _imported(name: str) -> Family:
    return _of(importlib.import_module(name))


def _of(keras: Module) -> Family:
    family = family_of_class(keras.layers.Layer)
    assert family is not None
    return family
