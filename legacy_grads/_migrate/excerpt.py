"""A script with a mere name in place of each run of statements that no edit touches.

libcst takes some twenty times as long as `ast` for a line, and most lines stay as they are.
"""

from __future__ import annotations

import ast
import bisect
import itertools
import re
from typing import Any, Iterable, Iterator

_NAME = "__legacy_grads_kept_{}__"
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


class Excerpt:
    def __init__(self, text: str, edited_lines: Iterable[int]) -> None:
        self._lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
        tree = ast.parse(text)
        # New imports go among the old ones, or after the docstring.
        imports = (at for at, line in enumerate(self._lines, 1) if "import" in line)
        self._needed = sorted({*edited_lines, *imports, *(each.lineno for each in tree.body[:1])})
        self._kept: list[str] = []
        self._numbers = list(range(len(self._lines) + 2))
        parts, position, saved = [], 1, 0
        for first, last in sorted(self._runs_in(tree)):
            whole = "".join(self._lines[first - 1 : last])
            indent, ending = whole[: len(whole) - len(whole.lstrip())], whole[len(whole.rstrip("\r\n")) :]
            parts += [*self._lines[position - 1 : first - 1], indent, _NAME.format(len(self._kept)), ending]
            self._kept.append(whole[len(indent) : len(whole) - len(ending)])
            self._numbers[position:first] = range(position - saved, first - saved)
            position, saved = last + 1, saved + last - first
        self._numbers[position:] = [number - saved for number in self._numbers[position:]]
        self.text = "".join([*parts, *self._lines[position - 1 :]])

    def line_of(self, number: int) -> int:
        """Where an edited line of the script stands in the excerpt."""
        return self._numbers[number]

    def filled(self, code: str) -> str:
        return re.sub(_NAME.format(r"(\d+)"), lambda found: self._kept[int(found[1])], code)

    def _runs_in(self, node: ast.AST) -> Iterator[tuple[int, int]]:
        """The first and the last line of each."""
        for block in (getattr(node, field, ()) for field in _BLOCKS):
            for may_go, group in itertools.groupby(block, self._may_go):
                statements = list(group)
                if may_go:
                    yield statements[0].lineno, statements[-1].end_lineno
                else:
                    yield from itertools.chain.from_iterable(map(self._runs_in, statements))

    def _may_go(self, node: Any) -> bool:
        """Whether it is an untouched statement with lines of its own. Python 3.7 does not say where one ends."""
        if not isinstance(node, ast.stmt) or not hasattr(node, "end_lineno") or getattr(node, "decorator_list", None):
            return False
        first, last = node.lineno, node.end_lineno or 0
        start, end = self._lines[first - 1].encode(), self._lines[last - 1].encode()
        before, after = start[: node.col_offset], end[node.end_col_offset :].strip()
        is_alone = not before.strip() and after[:1] in (b"", b"#") and not start.lstrip().startswith(b"elif")
        is_continued = first > 1 and self._lines[first - 2].rstrip().endswith("\\")
        is_needed = bisect.bisect_left(self._needed, first) < bisect.bisect_right(self._needed, last)
        return is_alone and not is_continued and not is_needed
