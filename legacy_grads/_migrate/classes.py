"""The project's own classes: which are kin, and where their methods and attributes are defined."""

from __future__ import annotations

import ast
import collections
from typing import Any, Container, Mapping, NamedTuple

from .kind_tables import Kinds, one
from .program import Program

TAG = "@"  # starts the kind that stands beside OWN for one class. The rules never see it


class AttributeStore(NamedTuple):
    """Where an attribute is set."""

    name: str
    file: Program
    owner: ast.ClassDef | None  # for `self.name`, and for a name in a class's body


class Classes:
    def __init__(self, program: Program, companions: Mapping[Program, Container[Program]]) -> None:
        self._program, self._companions = program, companions
        self._tags = {node: f"{TAG}{at}" for at, node in enumerate(program.by_type[ast.ClassDef])}
        self._by_tag = {tag: node for node, tag in self._tags.items()}
        self.methods: dict[str, list[ast.FunctionDef]] = collections.defaultdict(list)
        self._methods_in: dict[tuple[object, str], list[ast.FunctionDef]] = collections.defaultdict(list)
        self._kin_by_kinds: dict[Kinds, dict[ast.ClassDef, None]] = {}
        for node in program.by_type[ast.FunctionDef]:
            if isinstance(program.parents[node], ast.ClassDef):
                self.methods[node.name].append(node)
                for holder in (program.parents[node], program.file_of(node)):
                    self._methods_in[holder, node.name].append(node)
        self.stores: dict[str, set[AttributeStore]] = collections.defaultdict(set)
        for node in program.by_type[ast.Attribute] + program.by_type[ast.Name]:
            store = self.store_of(node) if isinstance(node.ctx, ast.Store) else None
            if store is not None:
                self.stores[store.name].add(store)
        self._kin: dict[ast.ClassDef, set[ast.ClassDef]] = collections.defaultdict(set)
        for node in self._tags:
            line = self.lineage(node)
            for each in line:
                self._kin[each].update(line)

    def lineage(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """The class, and those of the project that it derives from, the nearest first."""
        found = [node]
        for each in found:
            bases = (x for base in each.bases for x in self._program.bindings_of(base) if isinstance(x, ast.ClassDef))
            found += [base for base in dict.fromkeys(bases) if base not in found]
        return found

    def tag_of(self, node: ast.ClassDef) -> Kinds:
        return one(self._tags[node])

    def store_of(self, node: ast.Attribute | ast.Name) -> AttributeStore | None:
        """Where the attribute that a node names is set. None for a name that is not in a class's body."""
        program = self._program
        if isinstance(node, ast.Name):
            around = program.scopes[node].node
            return AttributeStore(node.id, program.file_of(node), around) if isinstance(around, ast.ClassDef) else None
        first: Any = next(iter(program.bindings_of(node.value)), None)
        method: Any = program.scopes[first].node if isinstance(first, ast.arg) else None
        owner = program.parents[method] if method and first in method.args.args[:1] else None
        return AttributeStore(node.attr, program.file_of(node), owner if isinstance(owner, ast.ClassDef) else None)

    def methods_beside(self, node: ast.Attribute) -> list[ast.FunctionDef]:
        """Those of this name in its own file."""
        return self._methods_in.get((self._program.file_of(node), node.attr), [])

    def is_defined_beside(self, node: ast.Attribute) -> bool:
        return bool(self.stores_for(node, frozenset()) or self.methods_beside(node))

    def methods_for(self, node: ast.Attribute, receiver: Kinds) -> list[ast.FunctionDef]:
        """Those of this name that an object of these kinds may have."""
        kin = self._kin_of(receiver) if node.attr in self.methods else ()
        found = (each for owner in kin for each in self._methods_in.get((owner, node.attr), ()))
        return [each for each in found if self._program.file_of(each) in self._near(node)] if kin else []

    def stores_for(self, node: ast.Attribute, receiver: Kinds) -> list[AttributeStore]:
        """Those in its own file, and those that may have set it on an object of these kinds."""
        if node.attr not in self.stores:
            return []
        file, kin = self._program.file_of(node), self._kin_of(receiver)
        return [
            each
            for each in self.stores[node.attr]
            if each.file is file or (kin and each.file in self._near(node) and (not each.owner or each.owner in kin))
        ]

    def _near(self, node: ast.AST) -> Container[Program]:
        return self._companions[self._program.file_of(node)]

    def _kin_of(self, receiver: Kinds) -> dict[ast.ClassDef, None]:
        """`self` may be of a subclass, so those count too, with all their bases."""
        if receiver not in self._kin_by_kinds:
            classes = (self._by_tag[kind] for kind, depth in receiver if not depth and kind in self._by_tag)
            kin = {each for node in classes for each in self._kin[node]}
            self._kin_by_kinds[receiver] = dict.fromkeys(sorted(kin, key=self._tags.__getitem__))
        return self._kin_by_kinds[receiver]
