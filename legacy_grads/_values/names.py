"""Keys such as `backbone/dense/kernel`: matching, suggesting and pairing them."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import Container, Iterable, Sequence

_NUMBERED = re.compile(r"(.*?)(?:_(\d+))?", re.DOTALL)
_SAME_STEM = {"functional": "model"}


def matching(glob: str, paths: Iterable[str], *, children: bool = False) -> list[str]:
    """The paths that `glob` names. Leading parts may be left out, unless the glob is itself a whole path.

    With `children`, a glob also names what lies below the path that it matches.
    """
    paths = list(paths)
    exact = [path for path in paths if path == glob or (children and path.startswith(glob + "/"))]
    if exact:
        return exact
    patterns = [glob, "*/" + glob]
    if children:
        patterns += [pattern + "/*" for pattern in patterns]
    return [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests what `name` may have meant."""
    known = list(known)
    wanted = name.strip("*/")

    def likeness(path: str) -> float:
        parts = path.split("/")
        spans = ("/".join(parts[i:j]) for i in range(len(parts)) for j in range(i + 1, len(parts) + 1))
        return max(difflib.SequenceMatcher(None, wanted, span).ratio() for span in spans)

    close = [path for path in sorted(known, key=likeness, reverse=True)[:3] if likeness(path) >= 0.6]
    if close:
        return f" Did you mean {' or '.join(map(repr, close))}?"
    return f" The names are {listed(known)}." if known else ""


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def unused(name: str, taken: Container[str]) -> str:
    """`name`, with a suffix if it clashes."""
    candidate, count = name, 0
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def pair(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """Each old key's partner among the new ones. Keys without one are left out.

    Automatic numbers differ between processes and versions (`dense_1`, `dense_7`) but keep their order,
    so a name is identified by its rank among the siblings of the same stem.
    """
    by_name = {key: key for key in old if key in new}
    if len(by_name) == min(len(old), len(new)):
        return by_name
    partners = {rank: key for key, rank in _ranked(new).items()}
    by_rank = {key: partners[rank] for key, rank in _ranked(old).items() if rank in partners}
    return by_rank if len(by_rank) > len(by_name) else by_name


def _ranked(keys: Sequence[str]) -> dict[str, tuple[tuple[str, int], ...]]:
    def steps(key: str) -> Iterable[tuple[tuple[str, str], int]]:
        parts = key.split("/")
        for depth, part in enumerate(parts):
            stem, number = _NUMBERED.fullmatch(part).groups()  # type: ignore[union-attr]
            stem = stem.lower()
            yield ("/".join(parts[:depth]), _SAME_STEM.get(stem, stem)), -1 if number is None else int(number)

    numbers: dict[tuple[str, str], set[int]] = defaultdict(set)
    for key in keys:
        for family, number in steps(key):
            numbers[family].add(number)
    return {
        key: tuple((family[1], sorted(numbers[family]).index(number)) for family, number in steps(key)) for key in keys
    }
