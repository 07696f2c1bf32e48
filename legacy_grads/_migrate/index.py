"""What one file, or several, use: dotted names, attributes and strings, each with its nodes."""

from __future__ import annotations

import ast
import collections
from typing import Any, Sequence

from .known.names import Name, prefixes_of
from .program import Program
from .syntax import STRING, text_of


class Index:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.references: list[tuple[ast.expr, Name]] = []
        self.names: set[Name] = set()  # imported or used
        self.uses: dict[str, list[ast.expr]] = collections.defaultdict(list)
        self.paths_in: dict[str, list[str]] = collections.defaultdict(list)
        self.attributes: dict[str, list[ast.Attribute]] = collections.defaultdict(list)
        self.strings: dict[str, list[ast.expr]] = collections.defaultdict(list)
        self.own_members: list[ast.Attribute] = []  # as in `utils.predict`, where utils is a module of the project

    @classmethod
    def of(cls, program: Program) -> Index:
        index = cls(program)
        index.references = program.references()
        index.names = {imported.name for imported in program.imports} | {name for _, name in index.references}
        for node, name in index.references:
            index.uses[name.path].append(node)
        for node in program.by_type[ast.Attribute]:
            if program.name(node) is None:
                (index.own_members if program.bindings_of(node) else index.attributes[node.attr]).append(node)
        for node in program.by_type[STRING]:
            if text_of(node) is not None and not isinstance(program.parents[node], ast.Expr):
                index.strings[text_of(node) or ""].append(node)
        index._list_paths()
        return index

    @classmethod
    def joined(cls, parts: Sequence[Index]) -> Index:
        index = cls(Program.joined([each.program for each in parts]))
        for part in parts:
            index.references += part.references
            index.names |= part.names
            pairs: list[Any] = [
                (index.uses, part.uses),
                (index.attributes, part.attributes),
                (index.strings, part.strings),
            ]
            for whole, table in pairs:
                for key, nodes in table.items():
                    whole[key] += nodes
        index._list_paths()
        return index

    def _list_paths(self) -> None:
        for path in self.uses:
            for module in prefixes_of(path):
                self.paths_in[module].append(path)
