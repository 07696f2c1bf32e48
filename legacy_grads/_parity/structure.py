"""Pairs the layers of two sides by structure, since automatic names differ between versions and processes."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from typing import Any, Hashable, Iterable, Mapping, NamedTuple, Sequence

from numpy import ndarray

_NUMBERED = re.compile(r"(.*?)(?:_(\d+))?", re.DOTALL)
_MODEL_STEMS = ("model", "functional", "sequential")


class _Layer(NamedTuple):
    path: str
    parent: str
    kind: str
    stem: str
    number: int
    given_name: str | None
    shapes: tuple[tuple[int, ...], ...]


def owner_of(key: str, paths: Iterable[str]) -> str:
    """The innermost layer that a key or a path lies in; "" for the model itself. A name may hold a slash."""
    while key and key.rpartition("/")[0] not in paths:
        key = key.rpartition("/")[0]
    return key.rpartition("/")[0]


def pair_layers(
    outlines: Sequence[Sequence[Mapping[str, Any]]], weights: Sequence[Mapping[str, ndarray]], given: Mapping[str, str]
) -> dict[str, str]:
    """The new path for each old one. Both arguments hold the old side's and then the new side's."""
    old, new = map(_layers, outlines, weights)
    new_paths = {layer.path for layer in new}
    pairs = {layer.path: given[layer.path] for layer in old if given.get(layer.path) in new_paths}
    pending = [("", ""), *pairs.items()]
    for old_parent, new_parent in pending:
        found = _pair_siblings(
            [layer for layer in old if layer.parent == old_parent],
            [layer for layer in new if layer.parent == new_parent],
            pairs,
        )
        pending += found.items()
    # What is left may be the same layers, nested in another way.
    parents = [{layer.parent for layer in side} for side in (old, new)]
    _pair_siblings(
        [each for each in old if each.path not in parents[0]],
        [each for each in new if each.path not in parents[1]],
        pairs,
    )
    return pairs


def _layers(outline: Sequence[Mapping[str, Any]], weights: Mapping[str, ndarray]) -> list[_Layer]:
    paths = {layer["path"] for layer in outline}
    shapes = defaultdict(list)
    for key, value in weights.items():
        shapes[owner_of(key, paths)].append(value.shape)
    layers = []
    for layer in outline:
        path, name, kind = layer["path"], layer["name"], layer["kind"]
        stem, number = _NUMBERED.fullmatch(name).groups()  # type: ignore[union-attr]
        stem = stem.replace("_", "").lower()
        is_automatic = stem in _MODEL_STEMS or re.sub("^(forward|backward)", "", stem) == kind.replace("_", "").lower()
        parent = path[: -len(name) - 1] if path.endswith("/" + name) or path == name else owner_of(path, paths)
        stem = "model" if stem == "functional" else stem
        layers.append(
            _Layer(path, parent, kind, stem, int(number or -1), None if is_automatic else name, tuple(shapes[path]))
        )
    return layers


def _pair_siblings(old: list[_Layer], new: list[_Layer], pairs: dict[str, str]) -> dict[str, str]:
    """Adds to `pairs`, and returns what it added."""
    before = set(pairs)

    def left() -> tuple[list[_Layer], list[_Layer]]:
        taken = set(pairs.values())
        return [each for each in old if each.path not in pairs], [each for each in new if each.path not in taken]

    def groups(attribute: str) -> Iterable[tuple[list[_Layer], list[_Layer]]]:
        found: dict[Hashable, tuple[list[_Layer], list[_Layer]]] = defaultdict(lambda: ([], []))
        for side, layers in enumerate(left()):
            for layer in layers:
                found[getattr(layer, attribute)][side].append(layer)
        return (group for key, group in found.items() if key is not None and len(group[0]) == len(group[1]))

    for ones, others in groups("given_name"):
        pairs.update((one.path, other.path) for one, other in zip(ones, others))
    for ones, others in groups("kind"):
        # Automatic numbers differ, but rise in the order that the layers were made.
        is_flat = len({each.parent for each in ones}) == len({each.parent for each in others}) == 1
        if is_flat and sorted(each.stem for each in ones) == sorted(each.stem for each in others):
            ones, others = (sorted(side, key=lambda each: (each.stem, each.number)) for side in (ones, others))
        pairs.update((one.path, other.path) for one, other in zip(ones, others))
    free = [{layer.path for layer in side} for side in left()]
    tokens = [[layer.shapes or layer.kind for layer in side] for side in (old, new)]
    for at, other_at, size in difflib.SequenceMatcher(None, tokens[0], tokens[1], autojunk=False).get_matching_blocks():
        for one, other in zip(old[at : at + size], new[other_at : other_at + size]):
            if one.path in free[0] and other.path in free[1]:
                pairs[one.path] = other.path
    return {path: other for path, other in pairs.items() if path not in before}
