"""Which files of a project import which, found on disk as Python would find them."""

from __future__ import annotations

import ast
import collections
import functools
import os
import sys
import sysconfig
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence

from .notebook import parsed
from .sources import UNREADABLE, SourceFile
from .syntax import text_of

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_ADDING = ("append", "insert", "extend", "addsitedir")


class File(NamedTuple):
    path: Path  # as the user would name it
    location: Path  # where an import looks for it: with no suffix, and for a package its folder
    folder: Path
    roots: dict[str, Path]  # the location of each name of the project's that starts one of its absolute imports
    imports: list[Path]
    is_given: bool  # or else only read, since a given file imports it


class _ImportRequests(NamedTuple):
    modules: list[tuple[int, list[str], list[str]]]  # the dots, the parts of the module, and the names taken from it
    folders: list[str]  # the literal part of each path that is put on sys.path


def groups_of(
    paths: Sequence[Path],
    mapper: Callable[..., Iterable[Any]] = map,
    beside: Sequence[Path] = (),
    codes: Mapping[str, str] | None = None,
) -> list[list[File]]:
    """The given files and all that they import, in groups that have no import between them.

    `beside` has more files of the project, which show where its modules may lie. `codes` stand for what is on
    disk, by real path.
    """
    shown = {_real(path): path for path in paths}
    codes = codes or {}
    given, requests = set(shown), dict(zip(shown, mapper(_requests_of, paths, [codes.get(str(x)) for x in shown])))
    finder, files, pending = _Finder([*given, *map(_real, beside)]), {}, collections.deque(shown)
    while pending:
        real = pending.popleft()
        roots, imported = finder.links(real, requests.get(real) or _requests_of(real, codes.get(str(real))))
        for each in imported:
            if each not in shown:
                shown[each] = each if shown[real].is_absolute() else Path(os.path.relpath(each))
                pending.append(each)
        location = real.parent if real.name == "__init__.py" else real.with_suffix("") if real.suffix == ".py" else real
        files[shown[real]] = File(
            shown[real], location, real.parent, roots, [shown[x] for x in imported], real in given
        )
    neighbours: dict[Path, list[Path]] = {path: list(file.imports) for path, file in files.items()}
    for path, file in files.items():
        for each in file.imports:
            neighbours[each].append(path)
    groups, seen, order = [], set(), {path: at for at, path in enumerate(files)}
    for path in files:
        if path not in seen:
            members = reached_from(path, neighbours.__getitem__)
            seen.update(members)
            groups.append([files[each] for each in sorted(members, key=order.__getitem__)])
    return groups


def reached_from(start: Path, following: Callable[[Path], Iterable[Path]]) -> set[Path]:
    found, pending = {start}, [start]
    while pending:
        new = set(following(pending.pop())) - found
        found |= new
        pending += new
    return found


def companions(group: Sequence[File]) -> dict[Path, frozenset[Path]]:
    """For each file, those that run in one program with it. Two programs that share a helper stay apart."""
    imports = {file.path: file.imports for file in group}
    imported = {each for file in group for each in file.imports}
    programs: dict[Path, set[Path]] = {}
    users: dict[Path, list[Path]] = collections.defaultdict(list)
    for path in sorted(imports, key=imported.__contains__):
        if path not in users:
            programs[path] = reached_from(path, imports.__getitem__)
            for each in programs[path]:
                users[each].append(path)
    joined = {key: frozenset().union(*map(programs.__getitem__, key)) for key in set(map(tuple, users.values()))}
    return {path: joined[tuple(users[path])] for path in imports}


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _requests_of(path: Path, code: str | None = None) -> _ImportRequests:
    found = _ImportRequests([], [])
    try:
        pending: list[Any] = [parsed(code or SourceFile(path).code)]
    except UNREADABLE:
        return found  # it is named when its turn comes
    values: dict[str, ast.AST] = {}
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            found.modules.extend((0, name.name.split("."), []) for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = node.module.split(".") if node.module else []
            found.modules.append((node.level, parts, [name.name for name in node.names]))
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            values[node.targets[0].id] = node.value
        elif isinstance(node, (ast.Expr, ast.AugAssign, ast.Assign)):
            found.folders.extend(os.path.join("", *_texts_in(each, values)) for each in _put_on_the_path(node))
        for field in reversed(_BLOCKS):
            pending += reversed(getattr(node, field, ()))
    return found


def _put_on_the_path(statement: Any) -> list[ast.AST]:
    value = statement.value
    if isinstance(statement, ast.Expr):
        if not isinstance(value, ast.Call) or getattr(value.func, "attr", "") not in _ADDING or not value.args:
            return []
        target, value = value.func.value, value.args[-1]  # type: ignore[attr-defined]
    else:
        target = getattr(statement, "target", None) or statement.targets[0]
    is_the_path = getattr(target, "id", "") == "site" or getattr(target, "attr", "") == "path"
    return getattr(value, "elts", [value]) if is_the_path else []


def _texts_in(node: ast.AST, values: dict[str, ast.AST]) -> Iterator[str]:
    """As in `os.path.join(HERE, "..", "lib")` and `HERE + "/lib"`."""
    text = text_of(node)
    if text is not None:
        yield text if os.path.isdir(text) and text != os.sep else text.lstrip("/")
    elif isinstance(node, ast.Name) and node.id in values:
        yield from _texts_in(values[node.id], {name: each for name, each in values.items() if name != node.id})
    else:
        for child in ast.iter_child_nodes(node):
            yield from _texts_in(child, values)


class _Finder:
    def __init__(self, given: Sequence[Path]) -> None:
        self._file_at = functools.lru_cache(maxsize=None)(_file_at)
        self._given = set(given)
        self._cwd = _real(Path())
        # The folders that the given files could be imported from, by the first word of such an import.
        self._homes: dict[str, set[Path]] = collections.defaultdict(set)
        for real in given:
            top = self._top_of(real)
            self._homes[top.stem].add(top.parent)
        shared = set(given[0].parents).intersection(*(real.parents for real in given)) if given else ()
        self._top = max(shared, key=lambda folder: len(folder.parts), default=self._cwd)

    def links(self, real: Path, requests: _ImportRequests) -> tuple[dict[str, Path], list[Path]]:
        roots: dict[str, Path] = {}
        files: list[Path | None] = []
        for level, parts, names in requests.modules:
            if level:
                folder = real.parents[level - 1] if level <= len(real.parents) else None
                files.append(folder and self._file_at(folder / "__init__"))
            elif parts[0] in roots:
                folder = roots[parts[0]].parent
            else:
                folder = self._home_of(real, requests, parts, names)
                roots.update({parts[0]: folder / parts[0]} if folder else {})
            if folder is not None:
                files += (self._file_at(folder.joinpath(*parts[:count])) for count in range(1, len(parts) + 1))
                files += (self._file_at(folder.joinpath(*parts, name)) for name in names if name != "*")
        return roots, [each for each in dict.fromkeys(files) if each is not None and each != real]

    def _home_of(self, real: Path, requests: _ImportRequests, parts: list[str], names: list[str]) -> Path | None:
        def has_it(folder: Path) -> bool:
            found = [self._file_at(folder.joinpath(*parts, *more)) for more in ([], *([name] for name in names))]
            return any(each is not None and each != real and self._is_the_projects(each) for each in found)

        if parts[0] in ("keras", "tensorflow", "tf_keras", "legacy_grads") or parts[0] in sys.builtin_module_names:
            return None
        start = self._top_of(real).parent  # where Python looks first, for a script and for a module of a package
        if has_it(start):
            return start
        if _is_standard(parts[0]):
            return None
        around = list(real.parents)
        added = [Path(os.path.normpath(base / each)) for each in requests.folders for base in (*around[:3], self._cwd)]
        # What else is on the path is not written down, but a project that runs has its own folders there.
        outer = [each for each in around if any(_is_within(each, top) for top in (self._top, self._cwd))]
        outer.sort(key=lambda each: self._file_at(each / "__init__") is not None)  # a package is seldom on it
        found = next(filter(has_it, [*added, *outer, *(around[:3] if requests.folders else ())]), None)
        others = [] if found else list(filter(has_it, self._homes.get(parts[0], ())))
        return others[0] if len(others) == 1 else found

    def _is_the_projects(self, real: Path) -> bool:
        """An installed package is read only if it was named."""
        return real in self._given or not any(part.endswith("-packages") for part in real.parts)

    def _top_of(self, real: Path) -> Path:
        """The outermost package around a file, or the file."""
        while real.parent != real and self._file_at(real.parent / "__init__"):
            real = real.parent
        return real


def _file_at(location: Path) -> Path | None:
    return next(
        (_real(each) for each in (location / "__init__.py", Path(f"{location}.py")) if os.path.isfile(each)), None
    )


def _is_within(path: Path, folder: Path) -> bool:
    return path == folder or folder in path.parents


@functools.lru_cache(maxsize=None)
def _is_standard(name: str) -> bool:
    library = Path(sysconfig.get_path("stdlib"))
    return _file_at(library / name) is not None or any(library.glob(f"lib-dynload/{name}.*"))
