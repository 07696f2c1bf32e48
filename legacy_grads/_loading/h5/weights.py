"""Gives each weight of the rebuilt model its saved value."""

from __future__ import annotations

import contextlib
import itertools
import re
import warnings
from typing import Any, Container, Iterator, Mapping, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ..._keras import private, sessions
from ..._keras.families import Family
from ..._keras.layer_tree import LayerTree, tf_variable
from ..._keras.process import is_on_tensorflow
from ..._tensorflow.core import graph_store, process_mode, tf
from ..._values import nest
from ..._values.framework_types import Model, Variable
from ...errors import GradientWarning, ModelError
from . import trees
from .archive import MODEL_WEIGHTS, MODELS, Archive, SavedWeight, name_of, objects_in, settings
from .custom import Refusal
from .layers import BuiltLayer

_FLIPPED_BY_THEANO = ("Conv1D", "Conv2D", "Conv3D", "Conv2DTranspose", "ConvLSTM2D")
_MOST_MODELS_TO_TRY = 10
_FULL_AGREEMENT = 6  # the most that _name_agreement gives


class _Slot(NamedTuple):
    variable: Any
    owner: BuiltLayer


def restore(built: BuiltLayer, archive: Archive, family: Family) -> list[tuple[Any, ndarray]]:
    """Pairs each variable with its value, and then freezes the models that the file says are frozen."""
    pairs = _by_layer(built, archive) if archive.by_path is None else _by_path(built, archive.by_path)
    for each in _containers(built):
        if not settings(each.entry).get("trainable", True):
            each.layer.trainable = False
    return pairs


def _by_path(built: BuiltLayer, arrays: Mapping[str, ndarray]) -> list[tuple[Any, ndarray]]:
    """In the order of the file's layers."""
    if built.is_custom and not built.layer.built and built.entry.get("build_config"):
        built.layer.build_from_config(built.entry["build_config"])
    layers_of = {id(each.layer): [part.layer for part in each.parts] for each in _containers(built)}
    values = {id(variable): value for variable, value in trees.paired(built.layer, arrays, layers_of)}
    return [(slot.variable, values[id(slot.variable)]) for slot in _layer_by_layer(built)]


def _by_layer(built: BuiltLayer, archive: Archive) -> list[tuple[Any, ndarray]]:
    parts = built.parts
    if built.is_custom:  # a subclassed model makes its own layers, and may name them anew
        layers = [layer for layer in built.layer.layers if layer.weights]
        names = [name for name, group in archive.weights.items() if group and name != MODEL_WEIGHTS]
        entries = [{"class_name": "", "name": name, "config": {}} for name in names]
        parts = tuple(BuiltLayer(layer, entry, is_custom=True) for layer, entry in zip(layers, entries))
    groups = {name: group for name, group in archive.weights.items() if group}
    if archive.is_by_order:
        groups = _under_the_models_names(groups, parts)
    pairs = [pair for part in parts for pair in _paired(part, groups.pop(name_of(part.entry), []), archive)]
    own = groups.pop(MODEL_WEIGHTS, [])
    if built.is_custom and len(own) == len(private.own_weights(built.layer)):
        pairs += zip(private.own_weights(built.layer), (weight.value for weight in own))
    elif own:
        groups[MODEL_WEIGHTS] = own
    # The counters of add_metric are the only weights that may be left over.
    for name in (name for name in groups if not name.startswith("add_metric")):
        raise Refusal(
            f"the rebuilt model has no place for the weights of {name!r}. Open it with the version that saved it."
        )
    if built.is_custom and len(pairs) < len(built.layer.weights):
        raise Refusal("it holds fewer weights than the supplied model class makes. Supply the class that saved it.")
    _warn_of_copies(archive)
    return pairs


def _under_the_models_names(
    groups: dict[str, list[SavedWeight]], parts: Sequence[BuiltLayer]
) -> dict[str, list[SavedWeight]]:
    """`load_weights` goes by the order of the layers, whatever their names."""
    names = [name_of(part.entry) for part in parts if part.layer.weights]
    if MODEL_WEIGHTS in groups:
        names.append(MODEL_WEIGHTS)
    if len(names) != len(groups):
        raise Refusal(
            f"it has {len(names)} layers with weights, but the file of weights has {len(groups)}. "
            "Name the file that was saved with it."
        )
    return dict(zip(names, groups.values()))


def _containers(built: BuiltLayer) -> Iterator[BuiltLayer]:
    if built.parts:
        yield built
    for part in built.parts:
        yield from _containers(part)


def _paired(built: BuiltLayer, saved: Sequence[SavedWeight], archive: Archive) -> list[tuple[Any, ndarray]]:
    """A file lists a layer's trainable weights first, but does not say which nested models were frozen."""
    inner = [id(each) for each in _containers(built) if each.entry["class_name"] in MODELS and each is not built]
    counts = range(len(inner) + 1 if len(inner) <= _MOST_MODELS_TO_TRY else 2)
    guesses = (frozen for count in counts for frozen in itertools.combinations(inner, count))
    orders = (itertools.chain(*_split(built, frozen)) for frozen in guesses)
    best, best_score = None, -1
    for order in map(list, itertools.chain(orders, [_layer_by_layer(built)])):  # the last is TF 1.14's
        fits = len(order) == len(saved) and all(map(_fits, order, saved))
        score = sum(map(_name_agreement, order, saved)) if fits else -1
        if score > best_score:
            best, best_score = order, score
        if score == _FULL_AGREEMENT * len(saved):
            break
    if best is None:
        wanted = [_shape(slot.variable) for slot in itertools.chain(*_split(built, ()))]
        raise Refusal(
            f"the layer {name_of(built.entry)!r} has weights of the shapes {wanted}, but the file holds "
            f"{[weight.value.shape for weight in saved]}. A custom layer must make the weights that it made when the "
            "file was saved, in the same order."
        )
    return [(slot.variable, _converted(slot, weight.value, archive)) for slot, weight in zip(best, saved)]


def _split(built: BuiltLayer, frozen: Container[int]) -> tuple[list[_Slot], list[_Slot]]:
    """The trainable weights and the others."""
    if not built.parts:
        lists = (built.layer.trainable_weights, built.layer.non_trainable_weights)
        trainable, others = ([_Slot(variable, built) for variable in each] for each in lists)
        return trainable, others
    splits = [_split(part, frozen) for part in built.parts]
    trainable, others = ([slot for split in splits for slot in split[side]] for side in (0, 1))
    is_frozen = id(built) in frozen or not settings(built.entry).get("trainable", True)
    return ([], trainable + others) if is_frozen else (trainable, others)


def _layer_by_layer(built: BuiltLayer) -> Iterator[_Slot]:
    if not built.parts:
        yield from itertools.chain(*_split(built, ()))
    for part in built.parts:
        yield from _layer_by_layer(part)


def _shape(variable: Variable) -> tuple[int, ...]:
    return tuple(int(size) for size in variable.shape)


def _leaf(name: str) -> str:
    return re.sub(r"(_\d+)?(:.*)?$", "", name.rsplit("/", 1)[-1])


def _is_cudnn(built: BuiltLayer) -> bool:
    return not built.is_custom and any(e["class_name"].startswith("CuDNN") for _, e in objects_in(built.entry))


def _fits(slot: _Slot, saved: SavedWeight) -> bool:
    is_double_bias = _leaf(slot.variable.name) == "bias" and _is_cudnn(slot.owner)
    return is_double_bias or _shape(slot.variable) == saved.value.shape


def _name_agreement(slot: _Slot, saved: SavedWeight) -> int:
    """A saved name is the weight's own, after scopes that are mostly the names of layers, some with a number added."""
    scopes, layer = "/" + saved.name, re.escape(name_of(slot.owner.entry))
    hints = (re.search(f"/{layer}/", scopes), re.search(rf"/{layer}(_\d+)*/", scopes))
    return sum(map(bool, hints)) + (4 if _leaf(saved.name) == _leaf(slot.variable.name) else 0)


def are_converted(archive: Archive) -> bool:
    kinds = {entry["class_name"] for _, entry in objects_in(archive.model)}
    is_flipped = archive.backend == "theano" and not kinds.isdisjoint(_FLIPPED_BY_THEANO)
    return is_flipped or any(kind.startswith("CuDNN") for kind in kinds)


def _converted(slot: _Slot, value: ndarray, archive: Archive) -> ndarray:
    kinds = {entry["class_name"] for _, entry in objects_in(slot.owner.entry)}
    leaf = _leaf(slot.variable.name)
    if archive.backend == "theano" and leaf.endswith("kernel") and kinds.intersection(_FLIPPED_BY_THEANO):
        return value[(slice(None, None, -1),) * (value.ndim - 2)]
    if not _is_cudnn(slot.owner):
        return value
    # cuDNN keeps each gate's matrix transposed, and has a bias for the input and one for the state.
    if leaf == "bias":
        halves = value.reshape(2, -1)
        return halves.sum(axis=0) if "CuDNNLSTM" in kinds else halves
    gates = np.split(value, 4 if "CuDNNLSTM" in kinds else 3, axis=1)
    return np.concatenate([gate.reshape(gate.shape[::-1]).T for gate in gates], axis=1)


def _warn_of_copies(archive: Archive) -> None:
    first: dict[str, tuple[str, ndarray]] = {}
    for group, weights in archive.weights.items():
        for name, value in weights:
            other, same = first.setdefault(name, (group, value))
            if other != group and "/" in name and value.ndim > 1 and np.array_equal(same, value):
                warnings.warn(
                    f"{other!r} and {group!r} both hold the weight {name!r}. An .h5 file does not record that a layer "
                    "is shared between models, so each gets a copy, with a gradient of its own.",
                    GradientWarning,
                    stacklevel=2,
                )
                return


def assign(pairs: Sequence[tuple[Any, ndarray]], family: Family) -> None:
    if not family.is_keras3:
        family.api.backend.batch_set_value(pairs)
    elif not is_on_tensorflow() or process_mode() == "eager":
        for variable, value in pairs:
            variable.assign(value)
    else:
        for variable, value in pairs:
            private.replace_initial_value(tf_variable(variable), value)


def initialize_in_session(model: Model) -> None:
    """For Keras 3 in graph mode, which keeps no session. In any other session the user runs the initializers."""
    states = [nest.leaves(getattr(layer, "states", None)) for layer in LayerTree(model).layers]
    graph, variables = tf.compat.v1.get_default_graph(), list(map(tf_variable, nest.flatten([model.variables, states])))
    with contextlib.suppress(ModelError):
        session = sessions.default_or_private(graph, [])
        session.run([variable.initializer for variable in variables])
        if session is graph_store(graph).get("session"):
            graph_store(graph)["initialized"].update(variable.name for variable in variables)
