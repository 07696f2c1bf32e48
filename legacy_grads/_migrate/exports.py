"""Follows a name through a project's imports, star imports and re-exports, to where it is bound."""

from __future__ import annotations

import ast
import collections
from pathlib import Path
from typing import Any, Callable, Generic, NamedTuple, TypeVar, Union

from .known.stars import is_known_in, name_from_stars
from .layout import File
from .syntax import ImportedName, NameScope, SyntaxTree

_Tree = TypeVar("_Tree", bound=SyntaxTree)
_Other = TypeVar("_Other", bound=SyntaxTree)


class BoundName(NamedTuple):
    scope: NameScope
    name: str

    @property
    def bindings(self) -> list[Any]:
        return self.scope.bindings[self.name]


# A name of the project's, the location of one of its modules, or a dotted name from outside it.
Origin = Union[BoundName, Path, str, None]


class Exports(Generic[_Tree]):
    """One for all the files that imports link. It is given `Program.alias` and `Program.constant`."""

    def __init__(self, alias: Callable[[NameScope, str], str | None], constant: Callable[[ast.AST], object]) -> None:
        self._alias, self._constant = alias, constant
        self._files: dict[SyntaxTree, File] = {}
        self._linked: list[_Tree] = []
        self._programs: dict[Path, _Tree] = {}
        self._packages: set[Path] = set()
        self._origins: dict[ast.AST, Origin] = {}
        self._followed: dict[BoundName, Origin] = {}
        self._sources: dict[BoundName, Origin] = {}
        self._offered: dict[SyntaxTree, Any] = {}
        self._set_from_outside: set[Origin] | None = None
        self._known_needs: tuple[dict[BoundName, list[tuple[_Tree, ImportedName]]], set[BoundName]] | None = None

    def add(self, program: _Tree, file: File) -> None:
        self._files[program], self._programs[file.location] = file, program
        self._linked.append(program)
        self._packages.update(file.location.parents)

    def origin(self, program: SyntaxTree, node: ast.AST) -> Origin:
        """Where a name, or an attribute of a module, leads to. None unless that is by way of another file."""
        if node not in self._origins:
            self._origins[node] = self.follow(self._first_step(program, node))
        return self._origins[node]

    def _first_step(self, program: SyntaxTree, node: ast.AST) -> Origin:
        if isinstance(node, ast.Attribute):
            module = self.origin(program, node.value)
            return self._member(module, node.attr) if isinstance(module, Path) else None
        if not isinstance(node, ast.Name) or not isinstance(node.ctx, ast.Load):
            return None
        scope = program.scopes[node]
        holder = scope.holder_of(node.id)
        if holder is None:
            return self._from_own_stars(scope.program, node.id, set())
        return self._imported(BoundName(holder, node.id))

    def _imported(self, bound: BoundName) -> Origin:
        """What a name is imported as, if it is not bound anew. A stand-in in an `except` does not count."""
        if bound not in self._sources:
            self._sources[bound] = None  # imports may go round in a circle
            self._sources[bound] = self._find_source(bound)
        return self._sources[bound]

    def _find_source(self, bound: BoundName) -> Origin:
        program = bound.scope.program
        if isinstance(bound.bindings[0], ast.AST):
            return None
        imports = [binding for binding in bound.bindings if not isinstance(binding, ast.AST)]
        found = next(filter(None, (self.of_import(program, imported) for imported in imports)), None)
        others = (binding for binding in bound.bindings if isinstance(binding, ast.AST))
        if isinstance(found, BoundName) and not all(_is_in_a_handler(program, each) for each in others):
            # An object that is replaced here is another one. A name of Keras is still followed, as a direct import is.
            end = self.follow(found)
            return found if isinstance(end, BoundName) and self._alias(*end) else None
        return found

    def follow(self, step: Origin) -> Origin:
        if not isinstance(step, BoundName):
            return step
        if step not in self._followed:
            self._followed[step] = step  # imports may go round in a circle
            self._followed[step] = self.follow(self._imported(step)) or step
        return self._followed[step]

    def of_import(self, program: SyntaxTree, imported: ImportedName) -> Origin:
        statement: Any = imported.statement
        if not imported.is_own or program not in self._files:
            return None
        file, alias = self._files[program], statement.names[imported.position]
        if isinstance(statement, ast.Import):
            first, *rest = alias.name.split(".")
            return file.roots[first].joinpath(*rest) if alias.asname else file.roots[first]
        parts = statement.module.split(".") if statement.module else []
        if statement.level:
            module = (file.folder, *file.folder.parents)[: statement.level][-1].joinpath(*parts)
        else:
            module = file.roots[parts[0]].joinpath(*parts[1:])
        if alias.name == "*":
            return module
        return self._module_at(module / alias.name) if module == file.location else self._member(module, alias.name)

    def _module_at(self, location: Path) -> Path | None:
        return location if location in self._programs or location in self._packages else None

    def _member(self, module: Path, name: str) -> Origin:
        program = self._programs.get(module)
        found = program and self._at_the_top(program, name, set())
        stars = self.outer_stars(program) if program and not found else []
        return found or self._module_at(module / name) or name_from_stars(stars, name)

    def _at_the_top(self, program: SyntaxTree, name: str, seen: set[SyntaxTree]) -> BoundName | None:
        return (
            BoundName(program.top, name) if name in program.top.bindings else self._from_own_stars(program, name, seen)
        )

    def _from_own_stars(self, program: SyntaxTree, name: str, seen: set[SyntaxTree]) -> BoundName | None:
        seen.add(program)
        for star in reversed(program.stars):
            if not star.is_own and is_known_in(star.name.spelled, name):
                return None
            source = self.source_of(program, star)
            if source is not None and source not in seen and self._is_public(source, name):
                found = self._at_the_top(source, name, seen)
                if found is not None:
                    return found
        return None

    def _is_public(self, program: SyntaxTree, name: str) -> bool:
        if program not in self._offered:
            self._offered[program] = self._listed(program)
        return not name.startswith("_") if self._offered[program] is None else name in self._offered[program]

    def _listed(self, program: SyntaxTree) -> list[object] | None:
        """Its `__all__`, if that is one literal."""
        targets = program.top.bindings.get("__all__", [])
        statement = program.parents[targets[0]] if len(targets) == 1 and isinstance(targets[0], ast.Name) else None
        if not isinstance(statement, ast.Assign) or not isinstance(statement.value, (ast.List, ast.Tuple)):
            return None
        if any(getattr(each.value, "id", "") == "__all__" for each in program.by_type[ast.Attribute]):
            return None  # as in `__all__.append`
        return [self._constant(element) for element in statement.value.elts]

    def source_of(self, program: SyntaxTree, star: ImportedName) -> _Tree | None:
        module = self.of_import(program, star)
        return self._programs.get(module) if isinstance(module, Path) else None

    def starred(self, program: _Other) -> list[_Other | _Tree]:
        """The file, and those whose names it takes with a star."""
        found: list[_Other | _Tree] = [program]
        for each in found:
            sources = (self.source_of(each, star) for star in each.stars)
            found += [source for source in dict.fromkeys(sources) if source is not None and source not in found]
        return found

    def outer_stars(self, program: SyntaxTree) -> list[str]:
        """The modules outside the project whose names reach a file by stars. The later wins."""
        files = reversed(self.starred(program))
        return [star.name.spelled for file in files for star in file.stars if not self.source_of(file, star)]

    def sharing_names_with(self, program: _Tree) -> list[_Tree]:
        """The files in which a new name at the top of this one could hide another, or be hidden."""
        takers = [each for each in self._linked if each.stars and program in self.starred(each)]
        return list(dict.fromkeys(source for each in (program, *takers) for source in self.starred(each)))

    # Who needs a name

    def importers_of(self, bound: BoundName) -> list[tuple[_Tree, ImportedName]]:
        return self._needs()[0].get(bound, [])

    def is_used_elsewhere(self, bound: BoundName) -> bool:
        """Whether another file reads it, or `__all__` offers it."""
        pending, seen = [bound], {bound}
        while pending:
            each = pending.pop()
            if each in self._needs()[1] or each.name in (self._listed(each.scope.program) or ()):
                return True
            for program, imported in self.importers_of(each):
                if any(node.id == imported.local for node in program.by_type[ast.Name]):
                    return True
                further = BoundName(program.top, imported.local)
                pending += {further} - seen
                seen.add(further)
        return False

    def set_from_outside(self) -> set[Origin]:
        if self._set_from_outside is None:
            nodes = ((file, node) for file in self._files for node in file.by_type[ast.Attribute])
            stores = [(each, node) for each, node in nodes if isinstance(node.ctx, ast.Store)]
            self._set_from_outside = {self.origin(each, node) for each, node in stores} - {None}
        return self._set_from_outside

    def _needs(self) -> tuple[dict[BoundName, list[tuple[_Tree, ImportedName]]], set[BoundName]]:
        if len(self._files) < 2:
            return {}, set()
        if self._known_needs is None:
            importers, read = collections.defaultdict(list), set()
            for program in self._linked:
                for imported in program.imports:
                    source = self.of_import(program, imported)
                    if isinstance(source, BoundName):
                        importers[source].append((program, imported))
                for node in program.by_type[ast.Attribute] + program.by_type[ast.Name]:
                    source = self._first_step(program, node)
                    if isinstance(source, BoundName):
                        read.add(source)
            self._known_needs = importers, read
        return self._known_needs


def _is_in_a_handler(program: SyntaxTree, node: ast.AST) -> bool:
    return any(isinstance(ancestor, ast.ExceptHandler) for ancestor in program.ancestors(node))
