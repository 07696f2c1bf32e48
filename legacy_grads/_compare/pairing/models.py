"""Which weight and which gradient of the new side stands for each of the old, and how its values cross."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from typing import Any, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._values import names
from ..._values.gradients import Gradients, with_arrays
from ..._values.selectors import Output, Selector
from ...errors import RequestError
from ..records.models import Outline
from ..records.row import Row
from . import by_signs as graph_pairing
from .layers import owner_of, pair_layers


class Matching:
    """`outlines` and `weights` hold the old side's and then the new side's. `given` pairs keys or paths by hand."""

    def __init__(
        self, outlines: Sequence[Outline], weights: Sequence[Mapping[str, ndarray]], given: Mapping[str, str]
    ) -> None:
        self._old, self._new = weights
        self._given = given
        layers = [outline.layers or [] for outline in outlines]
        self._records = [{layer.path: layer for layer in side} for side in layers]
        self._are_models = all(outline.layers is not None for outline in outlines)
        self.layers = pair_layers(layers, weights, given) if self._are_models else {}
        self.weights = {key: other for key, other in given.items() if key in self._old and other in self._new}
        self._are_graphs = [outline.is_saved_graph for outline in outlines]
        self.notes: list[str] = []
        if any(self._are_graphs):
            self.weights, self.notes = graph_pairing.pair_weights(self._old, self._new, given)
        else:
            self._pair_by_layer() if self._are_models else self._pair_by_name()
        self.obstacles: list[tuple[str, Row]] = []  # a layer, and why a weight of it cannot cross
        self._check_given()
        self._check_shapes()
        self._check_unpaired()

    def _pair_by_layer(self) -> None:
        owned: list[dict[str, dict[str, str]]] = [defaultdict(dict), defaultdict(dict)]
        for side, keys in enumerate(self._unpaired()):
            for key in keys:
                owned[side][owner_of(key, self._records[side])][key.rpartition("/")[2]] = key
        for path, other in {"": "", **self.layers}.items():
            ones, others = owned[0][path], owned[1][other]
            for leaf, partner in names.pair(list(ones), list(others)).items():
                self.weights[ones.pop(leaf)] = others.pop(partner)
            if len(ones) == len(others):  # renamed, as Keras 3 did with `depthwise_kernel`
                self.weights.update(zip(ones.values(), others.values()))

    def _pair_by_name(self) -> None:
        """Never by order: two variables of one shape could be swapped unseen. Outer scopes may be left out."""
        self.weights.update(names.pair(*self._unpaired()))
        ones, others = self._unpaired()
        fits = [
            (one, other)
            for one in ones
            for other in others
            if f"/{one}".endswith(f"/{other}") or other.endswith(f"/{one}")
        ]
        self.weights.update(
            pair for pair in fits if sum(pair[0] == one or pair[1] == other for one, other in fits) == 1
        )

    def _unpaired(self) -> tuple[list[str], list[str]]:
        taken = set(self.weights.values())
        return [key for key in self._old if key not in self.weights], [key for key in self._new if key not in taken]

    def _check_given(self) -> None:
        if len(set(self._given.values())) < len(self._given):
            raise RequestError("The name map gives two old names the same new one. Give each its own.")
        for pair in self._given.items():
            known = [[*weights, *records] for weights, records in zip((self._old, self._new), self._records)]
            if any(self._are_graphs) and not (pair[0] in self._old or pair[1] in self._new):
                continue  # a scope, or a tensor
            found = [name in its_names for name, its_names in zip(pair, known)]
            if any(found) and not all(found):  # with neither, it may pair two inputs
                side = found.index(False)
                raise RequestError(
                    f"The name map has {pair[side]!r}, which the {('old', 'new')[side]} side lacks."
                    + names.nearest(pair[side], known[side])
                )

    def _check_shapes(self) -> None:
        for key, other in self.weights.items():
            old, new = self._old[key].shape, self._new[other].shape
            if self._is_gru_bias(key):
                how = "its second row is zero" if len(new) == 2 else "its two rows were added"
                self.notes.append(f"{key} went from shape {old} to {new}, as reset_after requires: {how}.")
            elif [size for size in old if size != 1] != [size for size in new if size != 1]:
                reason = f"it has shape {old} on the old side and {new} on the new{self._differing_settings(key)}"
                self._obstruct(key, 0, Row(key, "other shape", detail=reason))

    def _check_unpaired(self) -> None:
        for side, keys in enumerate(self._unpaired()):
            keys = [key for key in keys if (self._old, self._new)[side][key].dtype.kind == "f"]  # not seeds or counts
            word = ("old", "new")[side]
            if keys and not self._are_models:
                self.notes.append(
                    f"On the {word} side, no partner was found for {names.listed(keys)}. Give the variables the same "
                    "names, or pair them: names={old: new}, or --map OLD=NEW."
                )
            for key in keys if self._are_models else ():
                has_partner = owner_of(key, self._records[side]) in ("", *(self.layers, self.layers.values())[side])
                what = "weight" if has_partner else "layer"
                reason = f"only the {word} side has this {what}{self._differing_settings(key) if side == 0 else ''}"
                self._obstruct(key, side, Row(key, "missing", detail=reason))

    def _obstruct(self, key: str, side: int, row: Row) -> None:
        self.obstacles.append((owner_of(key, self._records[side]) or key, row))

    def _differing_settings(self, key: str) -> str:
        found = self.differing_settings(owner_of(key, self._records[0]))
        return found and f" ({found})"

    def lone_layers(self) -> list[tuple[str, list[str]]]:
        """For each side that has any, the layers without a partner. Those that Keras makes by itself are left out."""
        paired = (self.layers, set(self.layers.values()))
        lone = [
            [path for path, record in records.items() if path not in taken and record.is_compared]
            for records, taken in zip(self._records, paired)
        ]
        return [(side, paths) for side, paths in zip(("old", "new"), lone) if paths and self._are_models]

    def differing_settings(self, path: str) -> str:
        if path not in self.layers:
            return ""
        old, new = self._records[0][path].settings, self._records[1][self.layers[path]].settings
        return ", ".join(
            f"{name} {old[name]!r} against {new[name]!r}"
            for name in old
            if name in new and not is_same(old[name], new[name])
        )

    def _is_gru_bias(self, key: str) -> bool:
        shapes = sorted((self._old[key].shape, self._new[self.weights[key]].shape), key=len)
        layer = self._records[0].get(owner_of(key, self._records[0]))
        is_gru = layer is not None and bool(layer.reset_after)
        return is_gru and len(shapes[0]) == 1 and shapes[1] == (2, *shapes[0])

    def weights_for_new(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        crossed = {}
        for key, other in self.weights.items():
            value = values[key]
            if self._is_gru_bias(key):
                value = np.stack([value, np.zeros_like(value)]) if value.ndim == 1 else value.sum(0)
            crossed[other] = value.reshape(self._new[other].shape)
        return crossed

    def new_key(self, key: str) -> str | None:
        """For a weight or a layer's output; None for an input, and for what the new side lacks."""
        path, _, leaf = key.rpartition("/")
        if key in self._old:
            return self.weights.get(key)
        return f"{self.layers[path]}/{leaf}" if path in self.layers else None

    def partners(self, old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
        """For the keys of two results."""
        found = {key: self._given.get(key) if self._given.get(key) in new else self.new_key(key) for key in old}
        pairs = {key: other for key, other in found.items() if other is not None and other in new}
        ones, others = (
            [key for key in keys if key not in taken and key not in weights and key.rpartition("/")[0] not in records]
            for keys, taken, weights, records in zip(
                (old, new), (pairs, set(pairs.values())), (self._old, self._new), self._records
            )
        )
        by_position = (
            set(ones) != set(others)
            and len(ones) == len(others)
            and (self._are_models or any(self._are_graphs) or len(ones) == 1)
        )
        return {**pairs, **(dict(zip(ones, others)) if by_position else names.pair(ones, others))}

    def in_old_shapes(self, gradients: Gradients) -> Gradients:
        """The new side's gradients, as gradients with respect to the old side's weights."""
        arrays = dict(gradients)
        for key, other in self.weights.items():
            if other not in arrays:
                continue
            array = arrays[other]
            rows = array.shape[: array.ndim - self._new[other].ndim]  # under per_example
            if self._is_gru_bias(key):
                array = array[..., 0, :] if self._new[other].ndim == 2 else np.stack([array] * 2, -2)
            arrays[other] = array.reshape(rows + self._old[key].shape)
        return with_arrays(gradients, arrays)

    def unequal_weights(self) -> list[str]:
        """The old side's keys of the weights whose values are not the same on the new side."""
        crossed = self.weights_for_new(self._old)
        return [
            key
            for key, other in self.weights.items()
            if crossed[other].dtype.kind == "f"
            and not np.array_equal(crossed[other].astype(self._new[other].dtype), self._new[other])
        ]

    def in_new_names(self, value: Any) -> Any:
        """An `of` or a `wrt` that names the old side's layers."""
        if isinstance(value, (list, tuple)):
            return list(map(self.in_new_names, value))
        if any(self._are_graphs) and isinstance(value, (Selector, Output)):
            return self._across_a_graph(value)
        if isinstance(value, Selector) and value.kind != "inputs":
            return Selector(value.kind, tuple(map(self._renamed, value.globs)))
        if isinstance(value, Output) and isinstance(value.layer, str):
            return dataclasses.replace(value, layer=self._renamed(value.layer))
        return value

    def _across_a_graph(self, value: Selector | Output) -> Selector | Output:
        """A tensor stands for the layer of its name, or else for the model's output; and a layer for a tensor."""
        if isinstance(value, Selector) and value.kind == "weights":
            keys = [key for glob in value.globs for key in names.matching(glob, self.weights, children=True)]
            return Selector("weights", tuple(self.weights[key] for key in keys)) if keys else value
        if isinstance(value, Selector):
            return Selector(value.kind, tuple(self._given.get(glob, glob) for glob in value.globs))
        if not isinstance(value.layer, str):
            return value
        name = value.layer[:-2] if value.layer.endswith(":0") else value.layer
        other = self._given.get(name, name)
        if self._are_graphs[1] or name in self._given or other in self._records[1]:
            return dataclasses.replace(value, layer=other)
        note = f"The tensor {name!r} was compared with the model's output. For a layer's, pass --map {name}=LAYER."
        if note not in self.notes:
            self.notes.append(note)
        return dataclasses.replace(value, layer=None)

    def _renamed(self, glob: str) -> str:
        path = owner_of(glob + "/", self.layers)
        return self.weights.get(glob) or (self.layers[path] + glob[len(path) :] if path else glob)


def is_same(one: Any, other: Any) -> bool:
    """For settings, which one Keras rounds to float32 and another wraps in a list."""
    ones, others = np.ravel(one), np.ravel(other)
    if ones.dtype.kind in "fiub" and others.dtype.kind in "fiub":
        return (len(ones) == len(others) or 1 in (len(ones), len(others))) and np.allclose(ones, others, 1e-6, 0)
    return ones.tolist() == others.tolist()
