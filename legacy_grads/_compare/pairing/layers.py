"""Pairs the layers of two sides by structure, since automatic names differ between versions and processes."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from typing import Callable, Hashable, Iterable, Mapping, NamedTuple, Sequence

from numpy import ndarray

from ..records.models import LayerOutline
from .places import BY_NEIGHBOURS, Node, placings

_NUMBERED = re.compile(r"(.*?)(?:_(\d+))?", re.DOTALL)
_COMMUTATIVE = ("Add", "Multiply", "Average", "Maximum", "Minimum")
_MODEL_STEMS = ("model", "functional", "sequential")


class _Layer(NamedTuple):
    path: str
    parent: str
    kind: str
    stem: str
    number: int
    given_name: str | None
    shapes: tuple[tuple[int, ...], ...]
    outline: LayerOutline


def owner_of(key: str, paths: Iterable[str]) -> str:
    """The innermost layer that a key or a path lies in; "" for the model itself. A name may hold a slash."""
    while key and key.rpartition("/")[0] not in paths:
        key = key.rpartition("/")[0]
    return key.rpartition("/")[0]


def is_named(layer: LayerOutline) -> bool:
    """Whether the user chose its name."""
    stem = re.sub(r"_\d+$|_", "", layer.name).lower()
    return stem not in _MODEL_STEMS and re.sub("^(forward|backward)", "", stem) != layer.kind.replace("_", "").lower()


def pair_layers(
    outlines: Sequence[Sequence[LayerOutline]], weights: Sequence[Mapping[str, ndarray]], given: Mapping[str, str]
) -> dict[str, str]:
    """The new path for each old one. Both arguments hold the old side's and then the new side's."""
    old, new = map(_layers, outlines, weights)
    new_paths = {layer.path for layer in new}
    pairs = {layer.path: given[layer.path] for layer in old if given.get(layer.path) in new_paths}
    parents = [{layer.parent for layer in side} for side in (old, new)]
    leaves = [[layer for layer in side if layer.path not in its] for side, its in zip((old, new), parents)]
    for pair in (_pair_alike, _pair_in_order):
        pending = [("", ""), *pairs.items()]
        for holders in pending:
            known = len(pairs)
            pair(
                *([layer for layer in side if layer.parent == holder] for side, holder in zip((old, new), holders)),
                pairs=pairs,
            )
            pending += list(pairs.items())[known:]
        pair(*leaves, pairs=pairs)  # what is left may be the same layers, nested in another way
    return pairs


def _layers(outline: Sequence[LayerOutline], weights: Mapping[str, ndarray]) -> list[_Layer]:
    paths = {layer.path for layer in outline}
    shapes = defaultdict(list)
    for key, value in weights.items():
        shapes[owner_of(key, paths)].append(value.shape)
    layers = []
    for layer in outline:
        path, name, kind = layer.path, layer.name, layer.kind
        stem, number = _NUMBERED.fullmatch(name).groups()  # type: ignore[union-attr]
        stem = stem.replace("_", "").lower()
        parent = path[: -len(name) - 1] if path.endswith("/" + name) or path == name else owner_of(path, paths)
        stem = "model" if stem == "functional" else stem
        layers.append(
            _Layer(
                path,
                parent,
                kind,
                stem,
                int(number or -1),
                name if is_named(layer) else None,
                tuple(shapes[path]),
                layer,
            )
        )
    return layers


def _unpaired(sides: Sequence[list[_Layer]], pairs: Mapping[str, str]) -> list[list[_Layer]]:
    taken = (pairs, set(pairs.values()))
    return [[layer for layer in side if layer.path not in its] for side, its in zip(sides, taken)]


def _pair_alike(*sides: list[_Layer], pairs: dict[str, str]) -> None:
    """By the name that the user gave, then by place in the graph, and then by kind, where both sides have as many."""
    _pair_groups(sides, pairs, lambda layer: layer.given_name)
    if all(len({layer.parent for layer in side}) == 1 for side in sides):
        graphs = [
            [_node(layer) for layer in sorted(side, key=_age) if layer.outline.reads is not None] for side in sides
        ]
        pairs.update(next(placings(graphs, pairs, BY_NEIGHBOURS)))
    _pair_groups(sides, pairs, lambda layer: layer.kind)


def _node(layer: _Layer) -> Node:
    label = layer.kind, _first_shape(layer)
    return Node(layer.path, label, layer.outline.reads or (), layer.outline.outputs, layer.kind in _COMMUTATIVE)


def _age(layer: _Layer) -> tuple[str, int]:
    """Automatic numbers differ, but rise in the order that the layers were made."""
    return (layer.stem, layer.number) if layer.given_name is None else ("", 0)


def _first_shape(layer: _Layer) -> tuple[int, ...]:
    """That of a kernel. A GRU's bias and axes of length one differ between versions."""
    return tuple(size for shape in layer.shapes[:1] for size in shape if size != 1)


def _pair_groups(sides: Sequence[list[_Layer]], pairs: dict[str, str], key_of: Callable[[_Layer], str | None]) -> None:
    groups: dict[Hashable, tuple[list[_Layer], list[_Layer]]] = defaultdict(lambda: ([], []))
    for side, layers in enumerate(_unpaired(sides, pairs)):
        for layer in layers:
            groups[key_of(layer)][side].append(layer)
    for key, (ones, others) in groups.items():
        if key is None or len(ones) != len(others):
            continue
        is_flat = len({each.parent for each in ones}) == len({each.parent for each in others}) == 1
        if is_flat and sorted(each.stem for each in ones) == sorted(each.stem for each in others):
            ones, others = (sorted(side, key=lambda each: (each.stem, each.number)) for side in (ones, others))
        pairs.update((one.path, other.path) for one, other in zip(ones, others))


def _pair_in_order(*sides: list[_Layer], pairs: dict[str, str]) -> None:
    """Where one side has more layers, along the longest runs that have the same weights or kinds."""
    free = [{layer.path for layer in side} for side in _unpaired(sides, pairs)]
    old, new = ([layer.shapes or layer.kind for layer in side] for side in sides)
    for at, other_at, size in difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
        for one, other in zip(sides[0][at : at + size], sides[1][other_at : other_at + size]):
            if one.path in free[0] and other.path in free[1]:
                pairs[one.path] = other.path
