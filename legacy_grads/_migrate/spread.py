"""The uses of some names all over a program, as each file's rules get them.

A rule asks of other files only what kinds of use they hold. To hand it every one, for each file, takes quadratic time.
"""

from __future__ import annotations

import ast
import collections
from typing import Any, Sequence

from .kinds import Inference
from .program import Program

_FEW = 30  # so many are all kept
_FILES_FOR_EACH_FORM = 3  # a rule may ask whether there is more than one, and one of the files may be its own


class UsesByFile:
    def __init__(self, nodes: Sequence[Any], program: Program, forms: Forms) -> None:
        self._forms = forms
        self._by_file: dict[Program, list[Any]] = collections.defaultdict(list)
        for node in nodes:
            self._by_file[program.file_of(node)].append(node)
        self._examples = self._by_file if len(nodes) <= _FEW else self._some_of_each_form()

    def seen_from(self, file: Program) -> list[Any]:
        others = (node for each, nodes in self._examples.items() if each is not file for node in nodes)
        return [*self._by_file.get(file, ()), *others]

    def _some_of_each_form(self) -> dict[Program, list[Any]]:
        found: dict[Program, list[Any]] = collections.defaultdict(list)
        files: collections.Counter[int] = collections.Counter()
        for file, nodes in self._by_file.items():
            here: dict[int, list[Any]] = collections.defaultdict(list)
            for node in nodes:
                here[self._forms.number_of(node)].append(node)
            files.update(here.keys())
            kept = {node for form in here if files[form] <= _FILES_FOR_EACH_FORM for node in here[form][:2]}
            if kept:
                found[file] = [node for node in nodes if node in kept]
        return found


class Forms:
    """Two uses have one form if they differ only in their numbers, their names and their place."""

    def __init__(self, program: Program, kinds: Inference) -> None:
        self._program, self._kinds = program, kinds
        self._numbers: dict[object, int] = {}
        self._by_node: dict[ast.AST, int] = {}

    def number_of(self, node: ast.AST) -> int:
        if node not in self._by_node:
            self._by_node[node] = self._numbers.setdefault(self._form_of(node), len(self._numbers))
        return self._by_node[node]

    def _form_of(self, node: Any) -> object:
        name, parent = self._program.name(node), self._program.parents[node]
        head = name or (node.attr, type(node.ctx), self._kinds.of(node.value))
        if not isinstance(parent, ast.Call) or parent.func is not node:
            return head, type(parent)
        given = [*enumerate(parent.args), *((keyword.arg, keyword.value) for keyword in parent.keywords)]
        forms = frozenset((key, None if key == "name" else self._form_of_value(value)) for key, value in given)
        return head, forms, bool(self._program.loops_around(node))

    def _form_of_value(self, node: ast.AST) -> object:
        value, constant = self._program.assigned(node), self._program.constant(node)
        if isinstance(constant, (int, float)):
            return type(constant), bool(constant)
        if constant is None or isinstance(constant, str):
            return constant
        parts = getattr(value, "elts", None) or getattr(value, "values", ())
        name = self._program.name(getattr(value, "func", value))
        return type(value), name, self._kinds.of(node), tuple(self._program.name(part) for part in parts)
