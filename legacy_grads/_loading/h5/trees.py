"""Weights that are stored by their path of attributes: in a `.keras` or `.weights.h5` file, or in a checkpoint."""

from __future__ import annotations

import collections
import io
import re
import zipfile
from typing import Any, Collection, Dict, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._keras import private
from ..._keras.layer_tree import is_variable
from ..._tensorflow.core import tf
from ..._values import model_files
from ..._values.framework_types import H5Group, Layer, Model
from .custom import Refusal

Tree = Dict[str, Any]  # a value is an array, or another tree

_VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
_NUMBERED_LAYER = "layer_with_weights-"
# State that is no weight of the model.
_OTHER_STATE = re.compile(
    r"(^|/)(\.OPTIMIZER_SLOT|keras_api|_?metrics|compiled_(loss|metrics)|_random_generator|_?states)/"
    r"|^(optimizer/|save_counter$)"
)
_HAS_VOCABULARY = "it holds a layer's vocabulary, which only Keras 2 reads. Run: pip install tf-keras"
_FIX = "Name the file that was saved from this model. If nested models share a layer, save it as .h5 on the old stack."
_RENAMED = {"depthwise_kernel": "kernel"}


def in_file(name: str) -> dict[str, ndarray] | None:
    """The weights by their paths. None for an HDF5 file that lists them layer by layer."""
    import h5py

    prefix = model_files.checkpoint_prefix(name)
    if prefix is not None:
        return _in_checkpoint(prefix)
    if not model_files.is_hdf5(name):
        with zipfile.ZipFile(name) as packed:
            if any(each.startswith("assets") and not each.endswith("/") for each in packed.namelist()):
                raise Refusal(_HAS_VOCABULARY)
            source: Any = io.BytesIO(packed.read("model.weights.h5"))
    else:
        source = name
    with h5py.File(source, "r") as file:
        return None if lists_its_layers(file) else _in_hdf5(file)


def lists_its_layers(file: H5Group) -> bool:
    return any(key.startswith("layer_names") for key in file.get("model_weights", file).attrs)


def _in_hdf5(file: H5Group) -> dict[str, ndarray]:
    """By path. On Windows, Keras joined the parts by backslashes. Up to 2.12, it had another name for the layers."""
    found = {}

    def add(path: str, item: H5Group) -> None:
        if hasattr(item, "shape"):
            found[path.replace("\\", "/").replace("_layer_checkpoint_dependencies", "layers")] = np.asarray(item)

    file.visititems(add)
    return found


def _in_checkpoint(prefix: str) -> dict[str, ndarray]:
    reader = tf.train.load_checkpoint(prefix)
    stored = reader.get_variable_to_shape_map()
    if any("/.ATTRIBUTES/table" in key for key in stored):
        raise Refusal(_HAS_VOCABULARY)
    keys = [key for key in stored if key.endswith(_VALUE)]
    if not keys:
        raise Refusal("the checkpoint is one of tf.train.Saver. Open it with its graph, or name that of save_weights.")
    paths = {key[: -len(_VALUE)]: key for key in keys}
    return {path: np.asarray(reader.get_tensor(key)) for path, key in paths.items() if not _OTHER_STATE.search(path)}


def optimizer_state(arrays: Mapping[str, ndarray]) -> list[ndarray]:
    count = sum(path.startswith("optimizer/vars/") for path in arrays)
    return [arrays[f"optimizer/vars/{at}"] for at in range(count)]


def paired(
    model: Model, arrays: Mapping[str, ndarray], layers_of: Mapping[int, Sequence[Layer]] = {}
) -> list[tuple[Any, ndarray]]:
    """Each weight with its value. `layers_of` has the layers of models in the file's order, by each model's id."""
    root: Tree = {}
    for path, array in arrays.items():
        if not _OTHER_STATE.search(path):
            *branches, leaf = path.split("/")
            tree = root
            for branch in branches:
                tree = tree.setdefault(branch, {})
            tree[leaf] = array
    values = {}
    for path, variable, array in _matched(model, root, "", layers_of):
        if tuple(variable.shape) != array.shape:
            raise Refusal(f"the weight {path!r} has the shape {array.shape}, and the model's {tuple(variable.shape)}.")
        values[id(variable)] = array
    for weight in (each for each in model.weights if id(each) not in values):
        raise Refusal(f"it has no value for the weight {getattr(weight, 'path', weight.name)!r}. {_FIX}")
    return [(weight, values[id(weight)]) for weight in model.weights]


def _matched(
    owner: Any, tree: Tree, path: str, layers_of: Mapping[int, Sequence[Layer]]
) -> Iterator[tuple[str, Any, ndarray]]:
    children = _children(owner, tree, layers_of)
    for key, stored in tree.items():
        child = children.get(key)
        if child is None or isinstance(stored, dict) == is_variable(child):
            raise Refusal(f"the model has no place for the weight {path + key!r}. {_FIX}")
        if isinstance(stored, dict):
            yield from _matched(child, stored, f"{path}{key}/", layers_of)
        else:
            yield path + key, child, stored


def _children(owner: Any, keys: Collection[str], layers_of: Mapping[int, Sequence[Layer]]) -> dict[str, Any]:
    """What the keys of a tree stand for."""
    if isinstance(owner, Mapping):
        return {**_children(list(owner.values()), keys, layers_of), **owner}
    if isinstance(owner, (list, tuple)):
        by_class = _by_class(owner)
        return {
            key: dict(enumerate(owner)).get(int(key)) if key.isdigit() else by_class.get(_class_key(key))
            for key in keys
        }
    own = private.own_weights(owner) if hasattr(owner, "weights") else []
    named = {weight.name: weight for weight in own}
    children = {key: named.get(key, getattr(owner, key, named.get(_RENAMED.get(key)))) for key in keys}
    layers = layers_of.get(id(owner)) or getattr(owner, "layers", [])
    # The layers of add_metric have weights in Keras 2 alone, so the numbers may have gaps.
    numbers = sorted(int(key[len(_NUMBERED_LAYER) :]) for key in keys if key.startswith(_NUMBERED_LAYER))
    children.update(zip((f"{_NUMBERED_LAYER}{each}" for each in numbers), (each for each in layers if each.weights)))
    if "layers" in keys and isinstance(layers, list):  # it has those that are not stored under an attribute
        stored = {id(each) for each in tf.nest.flatten([children.get(key) for key in keys if key != "layers"])}
        children["layers"] = [layer for layer in layers if id(layer) not in stored]
    return {**children, "vars": own}


def _by_class(items: Iterable[Any]) -> dict[tuple[str, int], Any]:
    """By each one's class, and how many of that class come before it."""
    counts: collections.Counter[str] = collections.Counter()
    found = {}
    for item in {id(each): each for each in items}.values():
        cls = type(item)
        while cls.__module__.startswith("legacy_grads.") and cls.__name__.endswith(cls.__bases__[-1].__name__):
            cls = cls.__bases__[-1]  # a variant of ours
        name = cls.__name__.replace("_", "").lower()
        found[name, counts[name]] = item
        counts[name] += 1
    return found


def _class_key(key: str) -> tuple[str, int]:
    name, _, number = key.rpartition("_")
    return (name.replace("_", ""), int(number)) if number.isdigit() else (key.replace("_", ""), 0)
