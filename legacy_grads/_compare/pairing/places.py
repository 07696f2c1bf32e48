"""Pairs the layers of two graphs by what lies before and after each, whatever they are called."""

from __future__ import annotations

from collections import defaultdict
from typing import Hashable, Mapping, Sequence

from ..records.models import LayerOutline

# Their inputs may come in any order.
_COMMUTATIVE = ("Add", "Multiply", "Average", "Maximum", "Minimum")


def pair_by_place(
    sides: Sequence[Sequence[LayerOutline]], labels: Sequence[Mapping[str, Hashable]], pairs: dict[str, str]
) -> None:
    """Adds to `pairs`. Each side has the layers of one model in the order they were made, and a label for each."""
    while True:
        numbers: dict[Hashable, int] = {}
        paired = [{old: old for old in pairs}, {new: old for old, new in pairs.items()}]
        graphs = [_Graph(*each, numbers) for each in zip(sides, labels, paired)]
        found = _alike(graphs, before=True, after=True)
        # Where the graphs differ somewhere, a layer still has the same past or the same future.
        for groups in (found, _alike(graphs, before=True, after=False), _alike(graphs, before=False, after=True)):
            unique = {ones[0]: others[0] for ones, others in groups if len(ones) == 1}
            if unique:
                break
        else:
            # Branches that look the same: settle one layer by the order it was made in, and its branch follows.
            unique = {ones[0]: others[0] for ones, others in found[:1]}
        if not unique:
            return
        pairs.update(unique)


class _Graph:
    """Numbers each layer by all that it reads, and by all that reads it. Equal numbers mean equal parts of a graph."""

    def __init__(
        self,
        layers: Sequence[LayerOutline],
        labels: Mapping[str, Hashable],
        paired: Mapping[str, str],
        numbers: dict[Hashable, int],
    ) -> None:
        by_path = {layer.path: layer for layer in layers if layer.reads is not None}
        self.unpaired = [path for path in by_path if path not in paired]
        self.before: dict[str | int, int] = {}
        self.after: dict[str, int] = {}
        readers: dict[str | int, list[tuple[int, int]]] = defaultdict(list)

        def number(path: str, neighbours: Hashable) -> int:
            return numbers.setdefault(paired[path] if path in paired else (labels[path], neighbours), len(numbers))

        order = _in_run_order(by_path)
        for layer in order:
            reads = [self.before.get(each, -1 - each if isinstance(each, int) else 0) for each in layer.reads or ()]
            self.before[layer.path] = number(layer.path, tuple(sorted(reads) if layer.kind in _COMMUTATIVE else reads))
        for layer in reversed(order):
            self.after[layer.path] = number(layer.path, (tuple(layer.outputs), tuple(sorted(readers[layer.path]))))
            for position, read in enumerate(layer.reads or ()):
                readers[read].append((self.after[layer.path], 0 if layer.kind in _COMMUTATIVE else position))


def _in_run_order(layers: Mapping[str, LayerOutline]) -> list[LayerOutline]:
    order: dict[str | int, LayerOutline] = {}
    entered = set()
    pending = list(layers.values())
    while pending:
        layer = pending[-1]
        if layer.path in entered:
            order.setdefault(layer.path, pending.pop())
        else:
            entered.add(layer.path)
            pending += [layers[str(read)] for read in layer.reads or () if read in layers and read not in entered]
    return list(order.values())


def _alike(graphs: Sequence[_Graph], *, before: bool, after: bool) -> list[tuple[list[str], list[str]]]:
    """The groups of unpaired layers that look the same, and that both sides have as many of."""
    groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, graph in enumerate(graphs):
        for path in graph.unpaired:
            groups[before and graph.before[path], after and graph.after[path]][side].append(path)
    return [(ones, others) for ones, others in groups.values() if len(ones) == len(others)]
