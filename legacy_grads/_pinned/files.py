"""Saving and loading under the names that old code uses. Keras 3 wants `.keras` and `.weights.h5`."""

from __future__ import annotations

import collections
import json
import os
import re
import sys
import types
from typing import Any, Mapping, Sequence

import h5py
import numpy as np

from .._backend import namespace
from .._keras import private
from .._keras.families import family_of_class
from .._keras.process import is_on_tensorflow
from .._loading import keras3_hdf5, saved_models
from .._loading.h5 import archive, stand_ins, trees
from .._loading.h5.custom import Refusal
from .._tensorflow.core import load as load_tensorflow
from .._tensorflow.core import release
from .._values.framework_types import FilePath, Model
from ..errors import FileError, StackError
from . import compiling, freezing, keras3, labels, recurrent  # noqa: F401 (they register what a file may name)
from .versions import STANDALONE

keras = keras3.load()


def _may_write(path: str, overwrite: bool) -> bool:
    return overwrite or not os.path.exists(path) or input(f"{path} exists. Overwrite it? [y/n] ").strip() == "y"


def save(model: Model, filepath: FilePath, *args: Any, **options: Any) -> Any:
    """`model.save` as it was: it writes HDF5 under any name, unless the name ends in `.keras`.

    Args:
        model: a model of Keras 3. For any other object, its own `save` is called.
        filepath: the file to write.
        *args, **options: `overwrite` and `include_optimizer`.

    Returns:
        None, for a Keras model.

    Examples:
        >>> pinned.save(model, "best.model")
        >>> os.path.isfile("best.model")
        True
    """
    if not isinstance(model, keras.Model):  # an agent of the user's may have such a method too
        return model.save(filepath, *args, **options)
    return _save(model, os.fspath(filepath), *args, **options)


def _save(model: Model, path: str, overwrite: bool = True, include_optimizer: bool = True) -> None:
    if not _may_write(path, overwrite):
        return
    with freezing.as_saved():
        if path.endswith(".keras"):
            model.save(path)
        else:
            _require_unique_names(model)
            writer = private.module("keras.src", "legacy.saving.legacy_h5_format")
            writer.save_model_to_hdf5(model, path, include_optimizer=include_optimizer and model.compiled)


def _require_unique_names(model: Model) -> None:
    """Before 3.3, Keras stores a layer's weights under their bare names, such as `kernel`."""
    if release(keras.__version__) >= (3, 3):
        return
    for layer, weights in _groups(model).items():
        if len({weight.name for weight in weights}) < len(weights):
            raise StackError(
                f"Keras {keras.__version__} cannot write {layer!r} to HDF5, since two of its weights have one name. "
                "Upgrade to Keras 3.3 or later, or save under a name that ends in .keras."
            )


def _groups(model: Model) -> dict[str, list[Any]]:
    groups = {layer.name: layer.trainable_weights + layer.non_trainable_weights for layer in model.layers}
    return {**groups, archive.MODEL_WEIGHTS: private.own_weights(model)}


def save_weights(model: Model, filepath: FilePath, *args: Any, **options: Any) -> Any:
    """`model.save_weights` as it was: HDF5 under any name, which Keras 2 reads too.

    Args:
        model: a model of Keras 3. For any other object, its own `save_weights` is called.
        filepath: the file to write.
        *args, **options: `overwrite`.

    Returns:
        None, for a Keras model.

    Examples:
        >>> pinned.save_weights(model, "weights.hdf5")
        >>> os.path.isfile("weights.hdf5")
        True
    """
    if not isinstance(model, keras.Model):
        return model.save_weights(filepath, *args, **options)
    if _may_write(os.fspath(filepath), *args or [options.get("overwrite", True)]):
        with h5py.File(filepath, "w") as file:
            file.attrs.update(backend=np.bytes_("tensorflow"), keras_version=np.bytes_(keras.__version__))
            file.attrs["layer_names"] = np.array([layer.name.encode() for layer in model.layers], "S")
            for name, weights in _groups(model).items():
                group, names = file.create_group(name), [f"{at}/{each.name}" for at, each in enumerate(weights)]
                group.attrs["weight_names"] = np.array([each.encode() for each in names], "S")
                for key, weight in zip(names, weights):
                    group[key] = weight.numpy()
    return None


def load_weights(model: Model, filepath: FilePath, *args: Any, **options: Any) -> Any:
    """`model.load_weights` for HDF5 from any Keras, of weights or of a whole model, and for a checkpoint of tf.keras.

    Args:
        model: a model of Keras 3. For any other object, its own `load_weights` is called.
        filepath: the file to read.
        *args, **options: `by_name` and `skip_mismatch`.

    Returns:
        None, for a Keras model.

    Raises:
        lg.Error: if the weights do not fit the model.

    Examples:
        >>> pinned.save_weights(model, "weights.hdf5")
        >>> history = model.fit(x, y, verbose=0)
        >>> pinned.load_weights(model, "weights.hdf5")
        >>> model.predict(x, verbose=0).item()
        3.0
    """
    if not isinstance(model, keras.Model):
        return model.load_weights(filepath, *args, **options)
    return _load_weights(model, os.fspath(filepath), *args, **options)


def _load_weights(model: Model, path: str, by_name: bool = False, skip_mismatch: bool = False) -> None:
    if os.path.exists(f"{path}.index") and not os.path.exists(path):
        _load_checkpoint(model, path)
        return
    saved = None if path.endswith(".keras") and not h5py.is_hdf5(path) else _read_groups(path)
    if saved is None:
        model.load_weights(path, skip_mismatch=skip_mismatch)
        return
    own = {name: weights for name, weights in _groups(model).items() if weights}
    if not by_name and len(own) != len(saved):
        raise FileError(
            f"{path!r} holds the weights of {len(saved)} layers, but the model has {len(own)} with weights."
        )
    matches = [(name, name) for name in own if name in saved] if by_name else list(zip(own, saved))
    pairs = []
    for name, key in matches:
        values = _in_order_of(own[name], saved[key])
        fitting = [(weight, value) for weight, value in zip(own[name], values) if tuple(weight.shape) == value.shape]
        if not skip_mismatch and not len(fitting) == len(values) == len(own[name]):
            raise FileError(
                f"The layer {name!r} has weights of the shapes {[tuple(each.shape) for each in own[name]]}, "
                f"but {path!r} holds {[each.shape for each in values]} for it."
            )
        pairs += fitting if len(values) == len(own[name]) else []
    for weight, value in pairs:
        weight.assign(value)


def _load_checkpoint(model: Model, prefix: str) -> None:
    try:
        pairs = trees.paired(model, trees.in_file(prefix) or {})
    except Refusal as refusal:
        raise FileError(f"Cannot load the checkpoint {prefix!r}: {refusal}") from None
    for weight, value in pairs:
        weight.assign(value)


def _read_groups(path: str) -> dict[str, list[archive.SavedWeight]] | None:
    """The layers that have weights. None for a `.weights.h5` of Keras 3."""
    with h5py.File(path, "r") as file:
        if not trees.lists_its_layers(file):
            return None
        return {name: weights for name, weights in archive.weights_in(file).items() if weights}


def _in_order_of(weights: Sequence[Any], saved: Sequence[archive.SavedWeight]) -> list[Any]:
    """A frozen model lists its weights in another order than it did, and among them many have one shape."""

    def kind(name: str) -> str:
        return re.sub(r"(_\d+)?(:\d+)?$", "", name.rpartition("/")[2])

    by_kind = collections.defaultdict(list)
    for name, value in saved:
        by_kind[kind(name)].append(value)
    kinds = [kind(weight.name) for weight in weights]
    if collections.Counter(kinds) != {name: len(values) for name, values in by_kind.items()}:
        return [value for _, value in saved]
    return [by_kind[name].pop(0) for name in kinds]


def load_model(
    filepath: FilePath, custom_objects: Mapping[str, Any] | None = None, compile: bool = True, *, like: str = STANDALONE
) -> Any:
    """Opens a model that any Keras saved, and compiles it with `pinned.compile`. Loading a model runs its code.

    Args:
        filepath: the file to read.
        custom_objects: your own classes and functions, by name.
        compile: whether to compile it as it was when it was saved.
        like: the old Keras: "keras2.2.4" for `import keras`, or "tf1.15" for its `tf.keras`.

    Returns:
        A model of Keras 3, with its optimizer's state.

    Raises:
        lg.Error: if the file cannot be read, or needs a custom object that is not given.

    Examples:
        >>> pinned.save(model, "best.model")
        >>> pinned.load_model("best.model").predict(x).item()
        3.0
    """
    path = os.fspath(filepath)
    if release(saved_models.inspect_file(path).keras) < (3,):
        model = saved_models.load_model(path, custom_objects, family_of_class(keras.Model))
    else:
        with stand_ins.loading.entered():
            model = _load_keras3_file(path, dict(custom_objects or {}), compile)
    if compile and model.compiled:
        given = keras3.compile_arguments(model)
        options = {name: given[name] for name in ("loss", "metrics", "loss_weights", "weighted_metrics")}
        compiling.compile(model, model.optimizer, **options, like=like)
    return model


def _load_keras3_file(path: str, custom: dict[str, Any], compile: bool) -> Any:
    class Lambda(keras.layers.Lambda):  # type: ignore[misc,name-defined]
        @classmethod
        def from_config(cls, config: dict[str, Any], **_: Any) -> Any:
            functions: dict[str, Any] = {
                name: _function(config[name], custom) for name in ("function", "output_shape") if name in config
            }
            config.update(functions)
            return keras.layers.Lambda(**config)

    objects: dict[str, Any] = {"Lambda": Lambda, **custom}
    if not h5py.is_hdf5(path):
        return keras.saving.load_model(path, objects, compile=compile, safe_mode=False)
    reader = private.module("keras.src", "legacy.saving.legacy_h5_format")
    with keras.saving.custom_object_scope(objects):
        model = reader.load_model_from_hdf5(path, objects, compile=False)
        if compile:
            _restore_training(model, path)
    return model


def _function(saved: object, custom: Mapping[str, Any]) -> Any:
    """Keras 2 stored the code of every function, and ran it where `K` and `np` were known."""
    if not isinstance(saved, dict):
        return tuple(saved) if isinstance(saved, list) else saved
    if saved["class_name"] == "__lambda__":
        backend = types.SimpleNamespace(**namespace.entries())
        names: dict[str, Any] = {
            "K": backend,
            "np": np,
            "tf": load_tensorflow() if is_on_tensorflow() else None,
            **vars(sys.modules["__main__"]),
            **custom,
        }
        config = {**saved["config"], "defaults": tuple(saved["config"].get("defaults") or ())}  # JSON made it a list
        return private.module("keras.src", "utils.python_utils").func_load(**config, globs=names)
    name = saved["config"]
    modules = [sys.modules.get(saved.get("module") or ""), sys.modules["__main__"]]
    found = [custom.get(name), *(getattr(module, name, None) for module in modules)] if isinstance(name, str) else []
    known = next((each for each in found if isinstance(each, types.FunctionType)), None)
    return known or keras.saving.deserialize_keras_object(saved)


def _restore_training(model: Model, path: str) -> None:
    """Keras 3 reads back neither the metrics of an HDF5 file nor the state of its optimizer."""
    with h5py.File(path, "r") as file:
        if "training_config" not in file.attrs:
            return
        saved = json.loads(file.attrs["training_config"])
    optimizer = saved["optimizer_config"]
    cls = keras.saving.get_registered_object(optimizer["class_name"]) or getattr(
        keras.optimizers, optimizer["class_name"]
    )
    options = {name: _objects(saved.get(name)) for name in ("loss", "metrics", "loss_weights", "weighted_metrics")}
    model.compile(cls.from_config(optimizer["config"]), **options)
    keras3_hdf5.restore_optimizer(model, path)


def _objects(saved: object) -> Any:
    if isinstance(saved, list):
        return [_objects(each) for each in saved]
    if not isinstance(saved, dict):
        return saved
    if "class_name" not in saved:
        return {name: _objects(each) for name, each in saved.items()}
    name = saved["class_name"]
    cls = keras.saving.get_registered_object(name) or getattr(keras.losses, name, None) or getattr(keras.metrics, name)
    return cls.from_config(saved["config"])
