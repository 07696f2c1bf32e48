"""Pairs the lines of old and rewritten code, in linear time. difflib needs quadratic time where most lines change."""

from __future__ import annotations

import bisect
import collections
import difflib
import math
import re
from typing import Any, Iterator

from .sources import SourceFile

_BEAM = 12  # how far from the best way so far another is still followed, in lines
_GAP = 0.55  # the cost of a line that is added or taken out; that of a pair runs from 0 to 1


def diff_of(source: SourceFile, code: str) -> str:
    name, notebook = source.path.as_posix(), source.notebook
    if notebook is None:
        parts = [(name, source.code, code)]
    else:
        old, new = notebook.cells_of(source.code), notebook.cells_of(code)
        parts = [(f"{name} (cell {cell})", old[cell] + "\n", new[cell] + "\n") for cell in old]
    lines = (line for label, a, b in parts if a != b for line in _unified(label, _lines(a), _lines(b)))
    return "".join(line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n" for line in lines)


def old_lines(before: str, after: str) -> list[int]:
    """For each line of the new code, the number of the one that it came from, or else of the one before that."""
    new = _lines(after)
    partners, numbers = {to: at for at, to in _pairs(_lines(before), new)}, [1]
    for at in range(len(new)):
        numbers.append(partners[at] + 1 if at in partners else numbers[-1])
    return numbers[1:]


def _lines(code: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", code)


def _pairs(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    pairs, start, first = [], 0, 0
    for at, to in [*_anchors(old, new), (len(old), len(new))]:
        pairs += [(start + a, first + b) for a, b in _aligned(old[start:at], new[first:to])] + [(at, to)]
        start, first = at + 1, to + 1
    return pairs[:-1]


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of the lines that each version has once."""
    in_old, in_new = collections.Counter(old), collections.Counter(new)
    places = {line: at for at, line in enumerate(old) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []
    chains: list[Any] = [None]
    for to, at in ((to, places[line]) for to, line in enumerate(new) if line in places):
        length = bisect.bisect(ends, at)
        ends[length : length + 1], chains[length + 1 : length + 2] = [at], [(at, to, chains[length])]
    return _unchained(chains[-1])


def _unchained(chain: Any) -> list[tuple[int, int]]:
    pairs = []
    while chain is not None:
        at, to, chain = chain
        pairs.append((at, to))
    return pairs[::-1]


def _aligned(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The cheapest alignment, as far as a beam search finds it. A rewrite changes lines, and adds or drops only few."""
    if old == new:
        return [(at, at) for at in range(len(old))]
    words = [[frozenset(re.findall(r"\w+", line)) for line in lines] for lines in (old, new)]

    def cost(at: int, to: int) -> float:
        if old[at] == new[to]:
            return 0.0
        a, b = words[0][at], words[1][to]
        return 1.05 - len(a & b) / max(len(a), 1) * 0.7 - len(a & b) / max(len(b), 1) * 0.3

    # For each number of old lines used: the cost so far, and the last pair with those before it.
    row: dict[int, tuple[float, Any]] = {at: (at * _GAP, None) for at in range(len(old) + 1)}
    best = 0
    for to in range(len(new)):
        before, row = row, {}
        for at in range(max(best - _BEAM, 0), min(best + 4 * _BEAM, len(old)) + 1):
            total, chain = before.get(at, (math.inf, None))
            total += _GAP
            if at - 1 in before and before[at - 1][0] < total and before[at - 1][0] + cost(at - 1, to) < total:
                total, chain = before[at - 1][0] + cost(at - 1, to), (at - 1, to, before[at - 1][1])
            if at - 1 in row and row[at - 1][0] + _GAP < total:
                total, chain = row[at - 1][0] + _GAP, row[at - 1][1]
            row[at] = total, chain
        best = min(row, key=lambda at: row[at][0] - at * _GAP / 2)
    return _unchained(min(row.items(), key=lambda each: each[1][0] - each[0] * _GAP)[1][1])


class _Matcher(difflib.SequenceMatcher):  # type: ignore[type-arg]
    """difflib's grouping of changes, on our alignment."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._blocks: list[difflib.Match] = []
        for at, to in (pair for pair in _pairs(old, new) if old[pair[0]] == new[pair[1]]):
            last = self._blocks[-1] if self._blocks else None
            if last and (last.a + last.size, last.b + last.size) == (at, to):
                self._blocks[-1] = last._replace(size=last.size + 1)
            else:
                self._blocks.append(difflib.Match(at, to, 1))
        self._blocks.append(difflib.Match(len(old), len(new), 0))

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self._blocks


def _unified(label: str, old: list[str], new: list[str]) -> Iterator[str]:
    yield from (f"--- {label}\n", f"+++ {label}\n")
    for group in _Matcher(old, new).get_grouped_opcodes():
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n"
        for tag, start, end, first, last in group:
            yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[start:end])
            yield from (f"+{line}" for line in new[first:last] if tag != "equal")


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"
