"""Reads the entries of `--map` that rearrange weights: `a+b=c`, `a=b+c`, `a=b.T` and `a=b[0,2,1,3]`."""

from __future__ import annotations

import re
from typing import Iterator, Mapping

from ...errors import RequestError
from ..records.pairs import Pair
from ..records.steps import Weight
from .layouts import layout_of

_NEW_SIDE = re.compile(r"(?P<names>.*?)(?:\[(?P<blocks>\d+(?:,\d+)+)\])?(?P<transposed>\.T)?", re.DOTALL)


def names_in(names: Mapping[str, str]) -> tuple[set[str], set[str]]:
    """Every key, layer and scope that the map names, on the old side and on the new."""
    entries = [_parsed(*entry) for entry in names.items()]
    return {name for entry in entries for name in entry[0]}, {name for entry in entries for name in entry[1]}


def spelled_out(names: Mapping[str, str], old: Mapping[str, Weight], new: Mapping[str, Weight]) -> Iterator[Pair]:
    """The pairs of those entries, once all their weights are there. A layer or a scope stands for its weights."""
    for entry in names.items():
        ones, others, blocks, is_transposed = _parsed(*entry)
        if len(ones) == len(others) == 1 and not (blocks or is_transposed):
            continue
        columns = [_weights_called(name, old) for name in ones] + [_weights_called(name, new) for name in others]
        for row in zip(*columns):
            olds, news = row[: len(ones)], row[len(ones) :]
            pair = layout_of(olds, news, blocks, is_transposed and len(olds[0].shape) > 1)
            if pair is None:
                shapes = (" and ".join(str(weight.shape) for weight in side) for side in (olds, news))
                raise RequestError("The name map's {}={} cannot turn {} into {}. Correct it.".format(*entry, *shapes))
            yield pair


def _parsed(old: str, new: str) -> tuple[list[str], list[str], tuple[int, ...], bool]:
    if old == new:  # a name may itself hold a plus
        return [old], [new], (), False
    found = _NEW_SIDE.fullmatch(new)
    assert found is not None
    blocks = tuple(map(int, found["blocks"].split(","))) if found["blocks"] else ()
    return old.split("+"), found["names"].split("+"), blocks, bool(found["transposed"])


def _weights_called(name: str, weights: Mapping[str, Weight]) -> list[Weight]:
    return [weights[name]] if name in weights else [weight for weight in weights.values() if weight.holder == name]
