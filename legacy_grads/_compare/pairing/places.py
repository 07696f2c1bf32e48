"""Pairs the nodes of two graphs by what lies before and after each, whatever they are called."""

from __future__ import annotations

from collections import defaultdict
from typing import Callable, Hashable, Iterator, Mapping, NamedTuple, Sequence


class Node(NamedTuple):
    """A layer, or a kernel with the vectors that follow it."""

    name: str
    label: Hashable  # only nodes with one label can be paired
    reads: Sequence[str | int] = ()  # other nodes, and the positions of inputs
    outputs: Sequence[int] = ()
    is_commutative: bool = True  # whether what it reads may come in any order
    hint: Hashable = None  # tells apart branches that otherwise look the same


class Graph:
    """Numbers each node by all that it reads, and by all that reads it. Equal numbers mean equal parts of a graph."""

    def __init__(self, nodes: Sequence[Node], paired: Mapping[str, str], numbers: dict[Hashable, int]) -> None:
        self.unpaired = [node for node in nodes if node.name not in paired]
        self.before: dict[str | int, int] = {}
        self.after: dict[str, int] = {}
        self.depth: dict[str | int, int] = {}
        readers: dict[str | int, list[tuple[int, int]]] = defaultdict(list)

        def number(node: Node, neighbours: Hashable) -> int:
            return numbers.setdefault(paired.get(node.name, (node.label, neighbours)), len(numbers))

        order = _in_run_order({node.name: node for node in nodes})
        for node in order:
            reads = [self.before.get(read, -1 - read if isinstance(read, int) else 0) for read in node.reads]
            self.before[node.name] = number(node, tuple(sorted(reads) if node.is_commutative else reads))
            self.depth[node.name] = 1 + max((self.depth.get(read, 0) for read in node.reads), default=0)
        for node in reversed(order):
            self.after[node.name] = number(node, (tuple(node.outputs), tuple(sorted(readers[node.name]))))
            for position, read in enumerate(node.reads):
                readers[read].append((self.after[node.name], 0 if node.is_commutative else position))

    def rank(self, node: Node) -> int:
        """How many depths before its own hold an unpaired node like it."""
        depths = {self.depth[other.name] for other in self.unpaired if other.label == node.label}
        return sum(depth < self.depth[node.name] for depth in depths)


Sign = Callable[[Graph, Node], Hashable]

# Where the graphs differ somewhere, a node still has the same past or the same future.
BY_NEIGHBOURS: Sequence[Sign] = (
    lambda graph, node: (graph.before[node.name], graph.after[node.name]),
    lambda graph, node: graph.before[node.name],
    lambda graph, node: graph.after[node.name],
)
BY_ANY_PLACE: Sequence[Sign] = (
    *BY_NEIGHBOURS,
    lambda graph, node: graph.depth[node.name],
    lambda graph, node: graph.rank(node),
    lambda graph, node: None,
)


def placings(
    sides: Sequence[Sequence[Node]], known: Mapping[str, str], signs: Sequence[Sign]
) -> Iterator[dict[str, str]]:
    """Each way to extend `known` that the signs allow. Of nodes that look the same, the first pairs them in order."""
    pairs = dict(known)
    while True:
        numbers: dict[Hashable, int] = {}
        paired = [{old: old for old in pairs}, {new: old for old, new in pairs.items()}]
        graphs = [Graph(nodes, its_paired, numbers) for nodes, its_paired in zip(sides, paired)]
        alike = [_alike(graphs, sign) for sign in signs]
        unique = [{ones[0]: others[0] for ones, others in groups if len(ones) == 1} for groups in alike]
        if not any(unique):
            break
        pairs.update(next(filter(None, unique)))
    if not any(alike):
        yield pairs
        return
    ones, others = next(filter(None, alike))[0]
    for other in others:  # once one node of a branch is settled, the rest follow
        yield from placings(sides, {**pairs, ones[0]: other}, signs)


def _in_run_order(nodes: Mapping[str, Node]) -> list[Node]:
    order: dict[str, Node] = {}
    entered = set()
    pending = list(nodes.values())
    while pending:
        node = pending[-1]
        if node.name in entered:
            order.setdefault(node.name, pending.pop())
        else:
            entered.add(node.name)
            pending += [nodes[str(read)] for read in node.reads if read in nodes and read not in entered]
    return list(order.values())


def _alike(graphs: Sequence[Graph], sign: Sign) -> list[tuple[list[str], list[str]]]:
    """The groups of unpaired nodes that look the same, and that both sides have as many of."""
    groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, graph in enumerate(graphs):
        for node in graph.unpaired:
            groups[node.label, node.hint, sign(graph, node)][side].append(node.name)
    return [(ones, others) for ones, others in groups.values() if len(ones) == len(others)]
