"""A notebook as one Python module, and back. Only the sources of its changed cells are written anew."""

from __future__ import annotations

import ast
import json
import re
import warnings
from typing import Any

from .._values.framework_types import Layer

CELL_MARK = "legacy-grads: cell"
_MARK_LINE = re.compile(rf"^[ \t]*# {CELL_MARK} (\d+)\n", re.MULTILINE)
_MAGIC = re.compile(r"([ \t]*)((?:[%!?]|[\w., ]+=\s*[%!]|[\w.]+\?\??\s*$)(?:.*\\\n)*.*)", re.MULTILINE)
_STAND_IN = re.compile(r"__legacy_grads_magic_(\d+)__")
_WITH_PYTHON_BODY = re.compile(r"%%(time|timeit|capture|prun|debug)\b")
_SOURCE_KEY = re.compile(r'(?<!\\)"source"\s*:\s*')


def parses(code: str) -> bool:
    try:
        parsed(code)
    except (SyntaxError, ValueError):
        return False
    return True


def parsed(code: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old code is full of "\d" and `is 1`
        return ast.parse(code)


def _is_cell(cell: Layer) -> bool:
    source = cell.get("source", "") if isinstance(cell, dict) else None
    return isinstance(source, str) or (isinstance(source, list) and all(isinstance(line, str) for line in source))


def _language(content: Any) -> str:
    """Python, unless the notebook names another."""
    for key in ("metadata", "kernelspec", "language"):
        content = content.get(key) if isinstance(content, dict) else None
    return content if content and isinstance(content, str) else "python"


class Notebook:
    def __init__(self, text: str) -> None:
        self._text = text
        content = json.loads(text)
        if not isinstance(content, dict) or not isinstance(content.get("cells"), list):
            raise ValueError("it is not a notebook of format 4; open and save it in Jupyter")
        if not all(map(_is_cell, content["cells"])):
            raise ValueError("one of its cells is damaged; open and save it in Jupyter")
        self._sources = [cell.get("source", "") for cell in content["cells"]]
        self.magics: list[str] = []
        self.unreadable: list[int] = []  # cell numbers, from 1
        self.foreign: dict[int, tuple[str, str]] = {}  # the magic or the language that a cell is in, and its text
        self._code: dict[int, str] = {}
        is_python = _language(content).lower().startswith(("python", "ipython"))
        for number, cell in enumerate(content["cells"], 1):
            source = "".join(self._sources[number - 1])
            is_foreign = source.lstrip().startswith("%%") and not _WITH_PYTHON_BODY.match(source.lstrip())
            if cell.get("cell_type") == "code" and (is_foreign or not is_python):
                self.foreign[number] = source.lstrip().splitlines()[0] if is_foreign else _language(content), source
            elif cell.get("cell_type") == "code":
                code = source if parses(source) else self._without_magics(source)
                if parses(code):
                    self._code[number] = code
                else:
                    self.unreadable.append(number)

    def _without_magics(self, source: str) -> str:
        code, position = "", 0
        while position < len(source):
            found = _MAGIC.match(source, position)
            # A line that goes on an open bracket may start with the operator %.
            if found and (parses(code) or parses(f"{code}{found[1]}pass")):
                self.magics.append(found[2])
                code, position = f"{code}{found[1]}__legacy_grads_magic_{len(self.magics) - 1}__", found.end()
            end = source.find("\n", position) + 1 or len(source)
            code, position = code + source[position:end], end
        return code

    @property
    def code(self) -> str:
        return "".join(f"# {CELL_MARK} {number}\n{code}\n" for number, code in self._code.items())

    def magic_at(self, line: str) -> str | None:
        found = _STAND_IN.search(line)
        return found and self.magics[int(found[1])]

    def cells_of(self, code: str) -> dict[int, str]:
        _, *parts = _MARK_LINE.split(code)
        return {
            int(number): _STAND_IN.sub(lambda found: self.magics[int(found[1])], source[:-1])
            for number, source in zip(parts[::2], parts[1::2])
        }

    def with_code(self, code: str) -> str:
        cells, before = self.cells_of(code), self.cells_of(self.code)
        text, position, number = "", 0, 1
        for key in _SOURCE_KEY.finditer(self._text):
            value, end = json.JSONDecoder().raw_decode(self._text, key.end())
            if number <= len(self._sources) and value == self._sources[number - 1]:
                if cells.get(number) != before.get(number):
                    text += self._text[position : key.end()] + self._written(
                        cells[number], value, self._text[key.end() : end]
                    )
                    position = end
                number += 1
        return text + self._text[position:]

    def _written(self, source: str, old_value: Any, old_text: str) -> str:
        """In the layout of the text that it replaces."""
        is_ascii = self._text.isascii()
        if isinstance(old_value, str):
            return json.dumps(source, ensure_ascii=is_ascii)
        inside = old_text[1:-1]
        lead, tail = inside[: len(inside) - len(inside.lstrip())], inside[len(inside.rstrip()) :]
        lines = [json.dumps(line, ensure_ascii=is_ascii) for line in re.findall(r"[^\n]*\n|[^\n]+", source)]
        return f"[{lead}{(',' + (lead or ' ')).join(lines)}{tail}]" if lines else "[]"


def place_of(code: str, line: int) -> tuple[int, int]:
    """The cell of a line of the module, and its line there."""
    lines = code.split("\n")
    start = next(at for at in range(line - 1, -1, -1) if _MARK_LINE.match(lines[at] + "\n"))
    return int(lines[start].split()[-1]), line - 1 - start
