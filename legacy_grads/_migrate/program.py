"""An index of a script's syntax tree: scopes, bindings, and what each dotted name stands for."""

from __future__ import annotations

import ast
import collections
import copy
import functools
import sys
from typing import Any, Container, Iterator, NamedTuple, Sequence

from .exports import Bound, Exports
from .known.names import MODULES, Name, name_of
from .known.stars import name_from_stars

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = {*FUNCTIONS, ast.ClassDef, *COMPREHENSIONS}
_NOTED = {ast.Name, ast.arg, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler}
_NOTED |= {ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom}
_WITHOUT_NODES = ("ctx", "op", "ops", "id", "attr", "arg", "kind", "type_comment", "s", "n")
NOT_CONSTANT = object()


class ImportedName(NamedTuple):
    statement: ast.stmt
    position: int
    name: Name  # what is imported
    local: str  # the name that it binds
    bound: str  # what that stands for: for `import a.b`, just a

    @property
    def is_own(self) -> bool:
        """Whether it is from the project. Such a name starts with a dot, so that none is taken for a library's."""
        return self.name.spelled.startswith(".")


class Scope:
    def __init__(self, node: ast.AST, parent: Scope | None, program: Program) -> None:
        self.node, self.parent, self.program = node, parent, program
        self.bindings: dict[str, list[Any]] = collections.defaultdict(list)
        self.shared: set[str] = set()  # global and nonlocal

    def holder_of(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.bindings and (scope is self or not isinstance(scope.node, ast.ClassDef)):
                return scope
            scope = scope.parent
        return None


class Program:
    """One file. `tree`, `top`, `by_type` and `imports` are its own; the methods take nodes of linked files too."""

    def __init__(self, tree: ast.Module, own_roots: Container[str] = (), linked: Program | None = None) -> None:
        self.tree = tree
        self.top = Scope(tree, None, self)
        self.by_type: dict[type, list[Any]] = collections.defaultdict(list)
        self.imports: list[ImportedName] = []
        self.exports: Exports = linked.exports if linked else Exports()
        self.parents: dict[ast.AST, ast.AST] = linked.parents if linked else {}
        # Where each name, parameter and definition is looked up or bound.
        self.scopes: dict[ast.AST, Scope] = linked.scopes if linked else {}
        self._files: dict[ast.AST, Program] = linked._files if linked else {}
        self._opened: dict[ast.AST, Scope] = linked._opened if linked else {}
        self._names: dict[ast.AST, Name | None] = linked._names if linked else {}
        self._aliases: dict[tuple[Scope, str], str | None] = linked._aliases if linked else {}
        self._stored: set[str] = linked._stored if linked else set()
        self._rebound: dict[tuple[Scope, str], ast.Name | None] = {}
        self._own_roots, self._opened[tree] = own_roots, self.top
        self._index()
        self.stars = [each for each in self.imports if each.local == "*"]
        self._stored.update(node.attr for node in self.by_type[ast.Attribute] if isinstance(node.ctx, ast.Store))

    @staticmethod
    def joined(programs: Sequence[Program]) -> Program:
        """Linked files as if they were one."""
        if len(programs) == 1:
            return programs[0]
        whole = copy.copy(programs[0])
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
            self._files[node] = self._opened[root].program
        return self._files[node]

    def _index(self) -> None:
        pending: list[tuple[Any, Scope]] = [(self.tree, self.top)]
        stores: list[tuple[Scope, str, Any]] = []
        by_type, parents = self.by_type, self.parents
        # Most of a scan's time is spent here, so this does without ast.iter_child_nodes.
        while pending:
            node, scope = pending.pop()
            kind: Any = type(node)
            by_type[kind].append(node)
            if kind in _NOTED:
                self._note(node, scope, stores)
            if kind in _SCOPES:
                scope = self._opened[node] = Scope(node, scope, self)
            for field in _child_fields(kind):
                value = getattr(node, field, None)
                for child in reversed(value) if type(value) is list else (value,):
                    if isinstance(child, ast.AST):
                        parents[child] = node
                        pending.append((child, scope))
        for scope, name, binding in sorted(stores, key=lambda store: store[1] in store[0].shared):
            holder = (scope.parent and scope.parent.holder_of(name)) or self.top if name in scope.shared else scope
            holder.bindings[name].append(binding)

    def _note(self, node: ast.AST, scope: Scope, stores: list[tuple[Scope, str, Any]]) -> None:
        if isinstance(node, ast.Name):
            self.scopes[node] = scope
            if isinstance(node.ctx, ast.Store):
                stores.append((scope, node.id, node))
        elif isinstance(node, ast.arg):
            self.scopes[node] = scope
            stores.append((scope, node.arg, node))
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)):
            self.scopes[node] = scope
            stores += [(scope, node.name, node)] if node.name else []
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            scope.shared.update(node.names)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            for imported in _imported_by(node, self._own_roots):
                self.imports.append(imported)
                stores.append((scope, imported.local, imported))

    def scope_of(self, node: ast.AST) -> Scope:
        return next((self._opened[each] for each in self.ancestors(node) if each in self._opened), self.top)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def function_around(self, node: ast.AST) -> Any:
        """None at the top of this file. At the top of another it is that module, whose lines run at another time."""
        found = next((each for each in self.ancestors(node) if isinstance(each, (*FUNCTIONS, ast.Module))), None)
        return None if found is self.tree else found

    def loops_around(self, node: ast.AST) -> list[ast.AST]:
        return [each for each in self.ancestors(node) if isinstance(each, (ast.For, ast.While, *COMPREHENSIONS))]

    def place_of(self, node: ast.AST) -> Bound | None:
        """The scope that holds a name, and what it is called there. An import of the project's own is followed."""
        origin = self.exports.origin(self, node)
        if isinstance(origin, Bound):
            return origin
        holder = self.scopes[node].holder_of(node.id) if isinstance(node, ast.Name) else None
        return None if holder is None else Bound(holder, node.id)  # type: ignore[attr-defined]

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
            if isinstance(origin, (Bound, str)):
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

    def alias(self, scope: Scope, local: str) -> str | None:
        """What a name stands for, if it is an import or a plain second name of one."""
        if (scope, local) not in self._aliases:
            self._aliases[scope, local] = None
            bindings = scope.bindings[local]
            first = bindings[0]
            if isinstance(first, ImportedName):
                place = Bound(scope, local)
                end = self.exports.follow(place)
                if isinstance(end, Bound) and end != place:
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


@functools.lru_cache(maxsize=None)
def _child_fields(kind: Any) -> list[str]:
    """Last first."""
    return [] if kind is ast.Constant else [each for each in reversed(kind._fields) if each not in _WITHOUT_NODES]


def _imported_by(statement: ast.Import | ast.ImportFrom, own_roots: Container[str]) -> Iterator[ImportedName]:
    for position, alias in enumerate(statement.names):
        if isinstance(statement, ast.Import):
            root = alias.name.partition(".")[0]
            dot = "." if root in own_roots else ""
            bound = dot + (alias.name if alias.asname else root)
            yield ImportedName(statement, position, name_of(dot + alias.name), alias.asname or root, bound)
        else:
            module = statement.module or ""
            module = f".{module}" if statement.level or module.partition(".")[0] in own_roots else module
            spelled = module if alias.name == "*" else f"{module}.{alias.name}"
            yield ImportedName(statement, position, name_of(spelled), alias.asname or alias.name, spelled)


STRING: type = ast.Constant if sys.version_info >= (3, 8) else ast.Str


def text_of(node: ast.AST | None) -> str | None:
    """The value of a string literal."""
    value = getattr(node, "value" if STRING.__name__ == "Constant" else "s") if type(node) is STRING else None
    return value if isinstance(value, str) else None


def index_of(node: ast.Subscript) -> ast.AST:
    return node.slice.value if type(node.slice).__name__ == "Index" else node.slice  # type: ignore[attr-defined]


def root_of(node: ast.AST) -> ast.Name:
    """The name with which a dotted name starts."""
    while not isinstance(node, ast.Name):
        node = node.value  # type: ignore[attr-defined]
    return node
