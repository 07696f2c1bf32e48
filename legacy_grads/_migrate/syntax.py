"""An index of a script's syntax tree: its nodes by type, their parents, and the scope that binds each name."""

from __future__ import annotations

import ast
import collections
import functools
import sys
from typing import Any, Container, Iterator, NamedTuple

from .known.names import Name, name_of

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = {*FUNCTIONS, ast.ClassDef, *COMPREHENSIONS}
_NOTED = {ast.Name, ast.arg, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler}
_NOTED |= {ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom}
_WITHOUT_NODES = ("ctx", "op", "ops", "id", "attr", "arg", "kind", "type_comment", "s", "n")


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


class NameScope:
    def __init__(self, node: ast.AST, parent: NameScope | None, program: SyntaxTree) -> None:
        self.node, self.parent, self.program = node, parent, program
        self.bindings: dict[str, list[Any]] = collections.defaultdict(list)
        self.shared: set[str] = set()  # global and nonlocal

    def holder_of(self, name: str) -> NameScope | None:
        scope: NameScope | None = self
        while scope is not None:
            if name in scope.bindings and (scope is self or not isinstance(scope.node, ast.ClassDef)):
                return scope
            scope = scope.parent
        return None


class SyntaxTree:
    """One file. `tree`, `top`, `by_type` and `imports` are its own; the methods take nodes of linked files too."""

    def __init__(self, tree: ast.Module, own_roots: Container[str] = (), linked: SyntaxTree | None = None) -> None:
        self.tree = tree
        self.top = NameScope(tree, None, self)
        self.by_type: dict[type, list[Any]] = collections.defaultdict(list)
        self.imports: list[ImportedName] = []
        self.parents: dict[ast.AST, ast.AST] = linked.parents if linked else {}
        # Where each name, parameter and definition is looked up or bound.
        self.scopes: dict[ast.AST, NameScope] = linked.scopes if linked else {}
        self._opened: dict[ast.AST, NameScope] = linked._opened if linked else {}
        self._own_roots, self._opened[tree] = own_roots, self.top
        self._index()
        self.stars = [imported for imported in self.imports if imported.local == "*"]

    def _index(self) -> None:
        pending: list[tuple[Any, NameScope]] = [(self.tree, self.top)]
        stores: list[tuple[NameScope, str, Any]] = []
        by_type, parents = self.by_type, self.parents
        # Most of a scan's time is spent here, so this does without ast.iter_child_nodes.
        while pending:
            node, scope = pending.pop()
            kind: Any = type(node)
            by_type[kind].append(node)
            if kind in _NOTED:
                self._note(node, scope, stores)
            if kind in _SCOPES:
                scope = self._opened[node] = NameScope(node, scope, self)
            for field in _child_fields(kind):
                value = getattr(node, field, None)
                for child in reversed(value) if type(value) is list else (value,):
                    if isinstance(child, ast.AST):
                        parents[child] = node
                        pending.append((child, scope))
        for scope, name, binding in sorted(stores, key=lambda store: store[1] in store[0].shared):
            holder = (scope.parent and scope.parent.holder_of(name)) or self.top if name in scope.shared else scope
            holder.bindings[name].append(binding)

    def _note(self, node: ast.AST, scope: NameScope, stores: list[tuple[NameScope, str, Any]]) -> None:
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

    def scope_of(self, node: ast.AST) -> NameScope:
        return next((self._opened[ancestor] for ancestor in self.ancestors(node) if ancestor in self._opened), self.top)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def function_around(self, node: ast.AST) -> Any:
        """The innermost function. At the top of this file it is None, and at the top of another it is that module."""
        found = next((each for each in self.ancestors(node) if isinstance(each, (*FUNCTIONS, ast.Module))), None)
        return None if found is self.tree else found

    def loops_around(self, node: ast.AST) -> list[ast.AST]:
        return [each for each in self.ancestors(node) if isinstance(each, (ast.For, ast.While, *COMPREHENSIONS))]


@functools.lru_cache(maxsize=None)
def _child_fields(kind: Any) -> list[str]:
    """Last first."""
    return [] if kind is ast.Constant else [field for field in reversed(kind._fields) if field not in _WITHOUT_NODES]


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
