"""What each name in a script stands for: an import, a constant, or something of another file of the project."""

from __future__ import annotations

import ast
import collections
import copy
from typing import Any, Container, Sequence

from .exports import BoundName, Exports
from .known.names import MODULES, Name, name_of
from .known.stars import name_from_stars
from .syntax import ImportedName, NameScope, SyntaxTree

NOT_CONSTANT = object()


class Program(SyntaxTree):
    def __init__(self, tree: ast.Module, own_roots: Container[str] = (), linked: Program | None = None) -> None:
        super().__init__(tree, own_roots, linked)
        self.exports: Exports[Program] = linked.exports if linked else Exports(self.alias, self.constant)
        self._files: dict[ast.AST, Program] = linked._files if linked else {}
        self._names: dict[ast.AST, Name | None] = linked._names if linked else {}
        self._places: dict[ast.AST, BoundName | None] = linked._places if linked else {}
        self._aliases: dict[tuple[NameScope, str], str | None] = linked._aliases if linked else {}
        self._stored: set[str] = linked._stored if linked else set()
        self._stored.update(node.attr for node in self.by_type[ast.Attribute] if isinstance(node.ctx, ast.Store))
        self._rebound: dict[tuple[NameScope, str], ast.Name | None] = {}
        self._files[tree] = self
        self.files: Sequence[Program] = [self]
        self.facts: dict[object, Any] = {}  # see `Script.in_each_file`

    @staticmethod
    def joined(programs: Sequence[Program]) -> Program:
        """Linked files as if they were one."""
        if len(programs) == 1:
            return programs[0]
        whole = copy.copy(programs[0])
        whole.files = programs
        whole.by_type, whole.imports = collections.defaultdict(list), [x for each in programs for x in each.imports]
        for each in programs:
            for kind, nodes in each.by_type.items():
                whole.by_type[kind] += nodes
        return whole

    def file_of(self, node: ast.AST) -> Program:
        if node not in self._files:
            root = node
            while root in self.parents:
                root = self.parents[root]
            self._files[node] = self._files[root]
        return self._files[node]

    def place_of(self, node: ast.AST) -> BoundName | None:
        """The scope that holds a name, and what it is called there. An import of the project's own is followed."""
        if node not in self._places:
            place = self.exports.origin(self, node)
            if not isinstance(place, BoundName):
                holder = self.scopes[node].holder_of(node.id) if isinstance(node, ast.Name) else None
                place = None if holder is None else BoundName(holder, node.id)  # type: ignore[attr-defined]
            self._places[node] = place
        return self._places[node]

    def bindings_of(self, node: ast.AST) -> list[Any]:
        place = self.place_of(node)
        return [] if place is None else place.bindings

    def assigned(self, node: ast.AST) -> ast.AST:
        """For a name that is assigned once, its value. For anything else, the node itself."""
        seen = set()
        while isinstance(node, (ast.Name, ast.Attribute)) and node not in seen and len(self.bindings_of(node)) == 1:
            seen.add(node)
            (target,) = self.bindings_of(node)
            statement = self.parents.get(target) if isinstance(target, ast.Name) else None
            if not isinstance(statement, ast.Assign) or self._is_set_from_outside(target):
                break
            node = statement.value
        return node

    def _is_set_from_outside(self, target: ast.Name) -> bool:
        """As in `config.RATE = 0.1`."""
        return target.id in self._stored and self.place_of(target) in self.exports.set_from_outside()

    def constant(self, node: ast.AST | None) -> Any:
        value = None if node is None else self.assigned(node)
        if value is None or isinstance(value, (ast.Call, ast.Name, ast.Attribute)):
            return NOT_CONSTANT
        try:
            return ast.literal_eval(value)
        except (ValueError, TypeError):
            return NOT_CONSTANT

    def name(self, node: ast.AST) -> Name | None:
        """What a name or a chain of attributes was imported as."""
        if node not in self._names:
            spelled, origin = None, self.exports.origin(self, node)
            if isinstance(origin, (BoundName, str)):
                spelled = origin if isinstance(origin, str) else self.alias(*origin)
                spelled = None if isinstance(node, ast.Name) and self._is_rebound_before(node) else spelled
            elif origin is not None:
                spelled = f".{origin.name}"
            elif isinstance(node, ast.Attribute):
                outer = self.name(node.value)
                spelled = outer and f"{outer.spelled}.{node.attr}"
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                spelled = self._spelled(node)
            self._names[node] = name_of(spelled) if spelled else None
        return self._names[node]

    def _spelled(self, node: ast.Name) -> str | None:
        scope = self.scopes[node]
        holder = scope.holder_of(node.id)
        if holder is None:
            return name_from_stars(self.exports.outer_stars(scope.program), node.id) if scope.program.stars else None
        return None if self._is_rebound_before(node) else self.alias(holder, node.id)

    def _is_rebound_before(self, node: ast.Name) -> bool:
        """As in `from keras import losses`, and further down `losses = []`."""
        scope = self.scopes[node]
        bindings = scope.bindings.get(node.id)
        if not bindings or not isinstance(bindings[0], ImportedName):
            return False
        if (scope, node.id) not in self._rebound:
            self._rebound[scope, node.id] = next((each for each in bindings if isinstance(each, ast.Name)), None)
        later = self._rebound[scope, node.id]
        return later is not None and self.statement_of(later).lineno < self.statement_of(node).lineno

    def alias(self, scope: NameScope, local: str) -> str | None:
        """What a name stands for, if it is an import or a plain second name of one."""
        if (scope, local) not in self._aliases:
            self._aliases[scope, local] = None
            bindings = scope.bindings[local]
            first = bindings[0]
            if isinstance(first, ImportedName):
                place = BoundName(scope, local)
                end = self.exports.follow(place)
                if isinstance(end, BoundName) and end != place:
                    self._aliases[scope, local] = self.alias(*end)
                else:
                    self._aliases[scope, local] = end if isinstance(end, str) else first.bound
            elif len(bindings) == 1 and isinstance(first, ast.Name) and isinstance(self.parents[first], ast.Assign):
                found = self.name(self.parents[first].value)  # type: ignore[attr-defined]
                self._aliases[scope, local] = found.spelled if found and found.is_framework else None
        return self._aliases[scope, local]

    def references(self) -> list[tuple[ast.expr, Name]]:
        """Each whole dotted name that comes from an import."""
        found = []
        for node in self.by_type[ast.Name]:
            name = self.name(node)
            while name and isinstance(self.parents[node], ast.Attribute):
                node = self.parents[node]
                name = self.name(node)
            if name:
                found.append((node, name))
        return found

    def is_alias_definition(self, node: ast.expr, name: Name) -> bool:
        statement = self.parents[node]
        if not isinstance(statement, ast.Assign) or statement.value is not node:
            return False
        return all(
            isinstance(target, ast.Name) and len(self.bindings_of(target)) == 1 for target in statement.targets
        ) and (name.path in MODULES or name.is_framework)
