"""Reads the entries of `--map` that rearrange weights: `a+b=c`, `a=b+c`, `a=b.T`, `a=b[1,0]` and `a=b[1,0]+[0,1]`."""

from __future__ import annotations

import dataclasses
import re
from typing import Iterator, Mapping, NamedTuple

from ...errors import RequestError
from ..records.pairs import Pair
from ..records.steps import Weight
from .layouts import layout_of

_NUMBER = r"-?\d+(?:\.\d+)?"
_NEW_SIDE = re.compile(
    rf"(?P<names>.*?)(\[(?P<blocks>\d+(,\d+)+)\](\+\[(?P<offsets>{_NUMBER}(,{_NUMBER})+)\])?)?(?P<transposed>\.T)?",
    re.DOTALL,
)


class _Entry(NamedTuple):
    old: list[str]
    new: list[str]
    blocks: tuple[int, ...] = ()
    offsets: tuple[float, ...] = ()
    is_transposed: bool = False


def names_in(names: Mapping[str, str]) -> tuple[set[str], set[str]]:
    """Every key, layer and scope that the map names, on the old side and on the new."""
    entries = [_parsed(old, new) for old, new in names.items()]
    return {name for entry in entries for name in entry.old}, {name for entry in entries for name in entry.new}


def spelled_out(names: Mapping[str, str], old: Mapping[str, Weight], new: Mapping[str, Weight]) -> Iterator[Pair]:
    """The pairs of those entries, once all their weights are there. A layer or a scope stands for its weights."""
    for texts in names.items():
        entry = _parsed(*texts)
        if len(entry.old) == len(entry.new) == 1 and not (entry.blocks or entry.is_transposed):
            continue
        columns = [_weights_called(name, old) for name in entry.old] + [
            _weights_called(name, new) for name in entry.new
        ]
        for row in zip(*columns):
            olds, news = row[: len(entry.old)], row[len(entry.old) :]
            is_kernel = len(olds[0].shape) > 1
            pair = layout_of(olds, news, entry.blocks, entry.is_transposed and is_kernel)
            if pair is None or len(entry.offsets) not in (0, len(entry.blocks)):
                shapes = (" and ".join(str(weight.shape) for weight in side) for side in (olds, news))
                raise RequestError("The name map's {}={} cannot turn {} into {}. Correct it.".format(*texts, *shapes))
            yield pair if is_kernel else dataclasses.replace(pair, offsets=entry.offsets)


def _parsed(old: str, new: str) -> _Entry:
    if old == new:  # a name may itself hold a plus
        return _Entry([old], [new])
    found = _NEW_SIDE.fullmatch(new)
    assert found is not None
    blocks = tuple(map(int, found["blocks"].split(","))) if found["blocks"] else ()
    offsets = tuple(map(float, found["offsets"].split(","))) if found["offsets"] else ()
    return _Entry(old.split("+"), found["names"].split("+"), blocks, offsets, bool(found["transposed"]))


def _weights_called(name: str, weights: Mapping[str, Weight]) -> list[Weight]:
    return [weights[name]] if name in weights else [weight for weight in weights.values() if weight.holder == name]
