"""Which weight and which gradient of the new side stands for each of the old, and how its values cross."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from typing import Any, Iterable, Mapping, Sequence

import numpy as np
from numpy import ndarray

from ..._values import names
from ..._values.gradients import Gradients, with_arrays
from ..._values.selectors import Output, Selector
from ...errors import RequestError
from ..records.models import Outline, Trace
from ..records.pairs import Pair
from ..records.row import Row
from .by_hand import names_in
from .by_signs import first_guess
from .layers import owner_of, pair_layers
from .outlines import by_content, operations_in, weights_in
from .proposals import PairedSide, Proposals

_PART = "the part for "


class Matching:
    """`outlines` and `weights` hold the old side's and then the new side's. `given` pairs keys or paths by hand.

    Without `pairs`, the first guess is taken.
    """

    def __init__(
        self,
        outlines: Sequence[Outline],
        weights: Sequence[Mapping[str, ndarray]],
        given: Mapping[str, str],
        pairs: Sequence[Pair] | None = None,
    ) -> None:
        self._outlines = outlines
        self._old, self._new = weights
        self._given = given
        self._records = [{layer.path: layer for layer in outline.layers or ()} for outline in outlines]
        self._are_models = all(outline.layers is not None for outline in outlines)
        self._are_graphs = [outline.is_saved_graph for outline in outlines]
        self._check_given()
        self._described = [weights_in(*side) for side in zip(outlines, weights)]
        self._sure = {**self._certain_in_a_graph(), **given}
        self.layers = self._paired_layers(pairs or ()) if self._are_models else {}
        self.pairs = self._first_guess() if pairs is None else list(pairs)
        # The new key for each old one, where one weight stands for one.
        self.weights = {
            next(iter(pair.old)): next(iter(pair.new)) for pair in self.pairs if len(pair.old) == len(pair.new) == 1
        }
        for key in (key for pair in self.pairs for key in pair.old if key not in self.weights):
            self.layers.pop(self._described[0][key].layer, None)
        self.notes: list[str] = []
        self.obstacles: list[tuple[str, Row]] = []  # a layer, and why a weight of it cannot cross
        self._note_gru_biases()
        self._check_unpaired()

    def proposals(self, traces: Sequence[Trace]) -> Proposals:
        old, new = (
            PairedSide(
                weights,
                [operations_in(outline, trace, weights)],
                [key for key in weights if values[key].dtype.kind == "f"],
            )
            for outline, trace, weights, values in zip(self._outlines, traces, self._described, (self._old, self._new))
        )
        return Proposals(old, new, self.pairs, self._sure)

    def with_pairs(self, pairs: Sequence[Pair]) -> Matching:
        return Matching(self._outlines, (self._old, self._new), self._given, pairs)

    def may_be_rearranged(self) -> bool:
        """Whether the kernels without a partner hold as many numbers on both sides."""
        old, new = (
            sum(values[key].size for key in keys if values[key].ndim > 1)
            for keys, values in zip(self._unpaired(), (self._old, self._new))
        )
        return 0 < old == new

    def _paired_layers(self, pairs: Sequence[Pair]) -> dict[str, str]:
        old, new = self._described
        holders = {old[next(iter(pair.old))].layer: new[next(iter(pair.new))].layer for pair in pairs}
        outlines = [list(records.values()) for records in self._records]
        return pair_layers(outlines, (self._old, self._new), {**holders, **self._given})

    def _first_guess(self) -> list[Pair]:
        old, new = (side.values() for side in self._described)
        if not self._are_models:
            return first_guess(old, new, self._sure)
        pairs = first_guess(old, new, self._given, only_mapped=True)
        pairs += first_guess(old, new, self._namesakes_in_layers(), pairs, only_mapped=True)
        # The rest go by their order in the layer. Keras 3 has renamed some, such as `depthwise_kernel`.
        return pairs + first_guess(old, new, {"": "", **self.layers}, pairs, only_mapped=True)

    def _namesakes_in_layers(self) -> dict[str, str]:
        held: list[dict[str, dict[str, str]]] = [defaultdict(dict), defaultdict(dict)]
        for by_layer, weights in zip(held, self._described):
            for key, weight in weights.items():
                by_layer[weight.layer][weight.leaf] = key
        found = {}
        for path, other in {"": "", **self.layers}.items():
            ones, others = held[0][path], held[1][other]
            found.update(
                {ones[leaf]: others[partner] for leaf, partner in names.pair(list(ones), list(others)).items()}
            )
        return found

    def _certain_in_a_graph(self) -> dict[str, str]:
        """A saved graph's weights are known by their names in the same graph, and by their values in a conversion."""
        if not any(self._are_graphs):
            return {}
        common = [key for key in self._old if key in self._new and self._old[key].shape == self._new[key].shape]
        if len(common) == min(len(self._old), len(self._new)):
            found = dict(zip(common, common))
        else:
            old, new = (by_content(side) for side in (self._old, self._new))
            found = {key: new[content] for content, key in old.items() if content in new}
        old_named, new_named = names_in(self._given)
        return {
            key: other
            for key, other in found.items()
            if old_named.isdisjoint((key, self._described[0][key].holder))
            and new_named.isdisjoint((other, self._described[1][other].holder))
        }

    def _unpaired(self) -> tuple[list[str], list[str]]:
        """Without seeds and counts."""
        old, new = {key for pair in self.pairs for key in pair.old}, {key for pair in self.pairs for key in pair.new}
        return (
            [key for key, value in self._old.items() if key not in old and value.dtype.kind == "f"],
            [key for key, value in self._new.items() if key not in new and value.dtype.kind == "f"],
        )

    def _check_given(self) -> None:
        if len(set(self._given.values())) < len(self._given):
            raise RequestError("The name map gives two old names the same new one. Give each its own.")
        known = [[*weights, *records] for weights, records in zip((self._old, self._new), self._records)]
        for entry in self._given.items():
            sides = names_in(dict([entry]))
            if not self._are_models and sides[0].isdisjoint(self._old) and sides[1].isdisjoint(self._new):
                continue  # a scope, or a tensor
            lacking = [
                (side, name) for side, its in enumerate(sides) for name in sorted(its) if name not in known[side]
            ]
            if 0 < len(lacking) < sum(map(len, sides)):  # with none known, it may pair two inputs
                side, name = lacking[0]
                raise RequestError(
                    f"The name map has {name!r}, which the {('old', 'new')[side]} side lacks."
                    + names.nearest(name, known[side])
                )

    def _note_gru_biases(self) -> None:
        for key, other in self.weights.items():
            old, new = self._old[key].shape, self._new[other].shape
            if self._old[key].size != self._new[other].size:
                how = "its second row is zero" if len(new) == 2 else "its two rows were added"
                self.notes.append(f"{key} went from shape {old} to {new}, as reset_after requires: {how}.")

    def _check_unpaired(self) -> None:
        olds, news = self._unpaired()
        for key in list(olds):
            other = self._namesake(key)
            if other in news:
                olds.remove(key)
                news.remove(other)
                shapes = f"{self._old[key].shape} on the old side and {self._new[other].shape} on the new"
                self._obstruct(
                    key, 0, Row(key, "other shape", detail=f"it has shape {shapes}{self._differing_settings(key)}")
                )
        for side, (word, keys) in enumerate((("old", olds), ("new", news))):
            if self._are_models:
                for key in keys:
                    has_partner = self._described[side][key].layer in ("", *(self.layers, self.layers.values())[side])
                    reason = f"only the {word} side has this {'weight' if has_partner else 'layer'}"
                    self._obstruct(
                        key, side, Row(key, "missing", detail=reason + ("" if side else self._differing_settings(key)))
                    )
            elif keys:
                self.notes.append(
                    f"On the {word} side, no partner was found for {names.listed(keys)}. Give the variables the same "
                    "names, or pair them: names={old: new}, or --map OLD=NEW."
                )

    def _namesake(self, key: str) -> str:
        """The new key that this weight would have, by the map or by its layer's partner."""
        layer = self._described[0][key].layer
        return self._given.get(key) or (self.layers[layer] + key[len(layer) :] if layer in self.layers else key)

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

    def weights_for_new(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        return {key: value for pair in self.pairs for key, value in pair.to_new(values).items()}

    def own_keys(self, keys: Iterable[str]) -> list[str]:
        """The new side's own keys behind these keys of `in_old_shapes`."""
        parts = {_key_of_part(key): pair.new for pair in self.pairs for key in pair.old}
        return list(dict.fromkeys(own for key in keys for own in parts.get(key, [key])))

    def new_key(self, key: str) -> str | None:
        """For a weight or a layer's output; None for an input, and for what the new side lacks."""
        path, _, leaf = key.rpartition("/")
        if key in self._old:
            return self.weights.get(key, _key_of_part(key))
        return f"{self.layers[path]}/{leaf}" if path in self.layers else None

    def partners(self, old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
        """For the keys of two results, of which the new one has been through `in_old_shapes`."""
        found = {key: self._given.get(key) if self._given.get(key) in new else self.new_key(key) for key in old}
        pairs = {key: other for key, other in found.items() if other is not None and other in new}
        ones, others = (
            [
                key
                for key in keys
                if key not in taken
                and key not in weights
                and not key.startswith(_PART)
                and key.rpartition("/")[0] not in records
            ]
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
        for pair in self.pairs:
            if all(key in gradients for key in pair.new):
                crossed = pair.to_old({key: arrays.pop(key) for key in pair.new}, are_gradients=True)
                arrays.update((self.weights.get(key, _key_of_part(key)), value) for key, value in crossed.items())
        return with_arrays(gradients, arrays)

    def unequal_weights(self) -> list[str]:
        """The old side's keys of the weights whose values are not the same on the new side."""

        def is_equal(key: str, crossed: ndarray) -> bool:
            return crossed.dtype.kind != "f" or np.array_equal(crossed.astype(self._new[key].dtype), self._new[key])

        return [
            key
            for pair in self.pairs
            if not all(is_equal(*item) for item in pair.to_new(self._old).items())
            for key in pair.old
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


def _key_of_part(key: str) -> str:
    """For the part of a fused or split gradient that stands for this old weight."""
    return _PART + key


def is_same(one: Any, other: Any) -> bool:
    """For settings, which one Keras rounds to float32 and another wraps in a list."""
    ones, others = np.ravel(one), np.ravel(other)
    if ones.dtype.kind in "fiub" and others.dtype.kind in "fiub":
        return (len(ones) == len(others) or 1 in (len(ones), len(others))) and np.allclose(ones, others, 1e-6, 0)
    return ones.tolist() == others.tolist()
