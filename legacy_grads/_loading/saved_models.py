"""Opens a saved model in a Keras that reads it as it was meant."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import re
import zipfile
from typing import Any, Mapping, NamedTuple

from .._keras import process
from .._keras.families import Family, default_family, family_of_class
from .._tensorflow.core import process_mode, release, tf
from .._values.files import Path
from ..errors import FileError
from . import h5
from .h5.custom import KERAS_MODULES, CustomObjects, Refusal

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


class SavedFile(NamedTuple):
    keras: str  # the version that wrote it, such as 2.2.4, 2.2.4-tf or 3.5.0
    config: str


def is_model_file(path: Path) -> bool:
    name = os.fspath(path)
    return os.path.isdir(name) or name.endswith((".h5", ".hdf5", ".keras")) or _is_hdf5(name) or _is_checkpoint(name)


def _is_checkpoint(name: str) -> bool:
    """A checkpoint is several files, named by their common prefix or by any one of them."""
    prefix = re.sub(r"\.(index|meta|data-\d+-of-\d+)$", "", name)
    return (prefix != name or not os.path.exists(name)) and os.path.isfile(f"{prefix}.index")


def _is_hdf5(name: str) -> bool:
    try:
        with open(name, "rb") as file:
            return file.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE
    except OSError:
        return False


def inspect_file(path: Path) -> SavedFile:
    """Reads who wrote the file. It needs no TensorFlow, so a side can pick its Keras by it."""
    name = os.fspath(path)
    if _is_checkpoint(name):
        raise FileError(
            f"{name!r} is a TensorFlow checkpoint, which holds no Keras model. Build the model and call load_weights, "
            "or restore a TF 1 graph from the .meta file and call lg.from_session."
        )
    if not os.path.exists(name):
        raise FileError(f"There is no file {name!r}. Check the path.")
    if os.path.isdir(name):
        if not os.path.exists(os.path.join(name, "saved_model.pb")):
            raise FileError(f"The folder {name!r} holds no saved_model.pb. Name the folder that model.save wrote.")
        return SavedFile("2-tf", "")
    try:
        if _is_hdf5(name):
            return _inspect_hdf5(name)
        with zipfile.ZipFile(name) as archive:
            return SavedFile(
                json.loads(archive.read("metadata.json"))["keras_version"], archive.read("config.json").decode()
            )
    except (OSError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
        raise FileError(
            f"{name!r} is damaged, or is not a saved Keras model ({error}). Save the model again."
        ) from error


def _inspect_hdf5(name: str) -> SavedFile:
    if importlib.util.find_spec("h5py") is None:
        tf.__version__  # noqa: B018 (says so if TensorFlow, which brings h5py, is missing)
    import h5py

    with h5py.File(name, "r") as file:
        version, config = (file.attrs.get(key, "") for key in ("keras_version", "model_config"))
    version, config = (value.decode() if isinstance(value, bytes) else str(value) for value in (version, config))
    if not config:
        raise FileError(
            f"{name!r} holds weights but no model. Save it with model.save, "
            "or load the weights in a function and name that as file.py:function."
        )
    return SavedFile(version, config)


def load_model(path: Path, custom_objects: Mapping[str, Any] | None = None, family: Family | None = None) -> Any:
    name, saved = os.fspath(path), inspect_file(path)
    if not isinstance(custom_objects or {}, Mapping):
        raise FileError(f"custom_objects is a {type(custom_objects).__name__}. Pass a dict from names to objects.")
    family = family or _reader(saved, custom_objects)
    h5.register_those_in(saved.config, family)
    is_keras2_h5 = _is_hdf5(name) and release(saved.keras)[:1] == (2,)
    is_foreign = family.is_keras3 != (release(saved.keras) >= (3,))
    advice = "Open it with Keras 2: pip install tf-keras." if family.is_keras3 else "Open it with Keras 3."
    if is_foreign and family.is_keras3 and "hard_sigmoid" in saved.config and not is_keras2_h5:
        raise FileError(
            f"{name!r} was saved by Keras {saved.keras} and uses hard_sigmoid, "
            f"which Keras 3 computes differently. {advice}"
        )
    try:
        if is_keras2_h5:
            return h5.load(name, saved.keras, family, custom_objects)
        return family.api.models.load_model(name, custom_objects=CustomObjects(custom_objects, family.api).for_keras())
    except Refusal as refusal:
        raise FileError(f"Cannot open {name!r}, saved by Keras {saved.keras}: {refusal}") from refusal.__cause__
    except Exception as error:  # whatever the file's own code or a damaged config raises
        if is_keras2_h5 or not is_foreign:
            advice = (
                "If it has custom objects, pass them as custom_objects (--custom-objects FILE.py on the command "
                "line). If it is damaged, save the model again."
            )
        cause = " ".join(str(error).split())[:300]
        raise FileError(f"{family} cannot open {name!r}, saved by Keras {saved.keras}: {cause} {advice}") from error


def _reader(saved: SavedFile, custom_objects: Mapping[str, Any] | None) -> Family:
    """On a side that names its Keras, that one is used, even if another would read the file better."""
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


def _of(keras: Any) -> Family:
    family = family_of_class(keras.layers.Layer)
    assert family is not None
    return family
