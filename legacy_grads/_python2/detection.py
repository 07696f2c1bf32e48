"""Whether a program is Python 2. It is taken for that only if Python 3 would fail on it, and Python 2 would not."""

from __future__ import annotations

import ast
import functools
import os
import re
import warnings
from typing import Any, Iterable, Iterator

_OLD_SYNTAX = re.compile(
    r"""\b(print|exec)\b\s*[^\s(=.,)] | \bprint\s*\(.*\)\s*[%.] | \bexcept\b.*,\s*\w+\s*: | \braise\s+[\w.]+\s*,
    | <> | ` | \b0\d+\b | \b(0x[\da-f]+|\d+)L\b | \bur['"] | \blambda\b[^:]*\(
    | \bdef\s+\w+\s*\((.*,)?\s*\( | \bin\b.*,.*\]""",
    re.VERBOSE | re.IGNORECASE,
)
_NEW_SYNTAX = re.compile(r"""[\s(\[,=+]r?fr?['"][^'"\n]*\{|\bsuper\(\)\.|^\s*def\b.*\)\s*->""", re.MULTILINE)
_NEW_NODES = ("JoinedStr", "AnnAssign", "NamedExpr", "Nonlocal", "MatMult", "AsyncFunctionDef", "YieldFrom", "Match")
_OLD_NAMES = ("xrange", "unicode", "basestring", "unichr", "raw_input", "long", "reduce", "reload", "execfile", "cmp")
_OLD_MODULES = ("cPickle", "cStringIO", "StringIO", "Queue", "ConfigParser", "urllib2", "urlparse", "__builtin__")
_OLD_IMPORTS = ("izip", "imap", "ifilter", "izip_longest")
_OLD_METHODS = ("iteritems", "itervalues", "iterkeys", "has_key")
_OLD_WORDS = re.compile("|".join((*_OLD_NAMES, *_OLD_MODULES, *_OLD_IMPORTS, *_OLD_METHODS)))
_IMPORT = re.compile(r"^([ \t]*)(?:from\s+([\w.]+)\s+import\s+(\([^)]*|.*)|import\s+(.*))", re.MULTILINE)


class _File:
    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "rb") as file:
            source = file.read()
        self.text = source.decode("latin1")
        self._source = source

    @property
    def tree(self) -> Any:
        return _parsed_once(self._source)

    def old_syntax(self) -> str | None:
        error = self.tree
        if not isinstance(error, SyntaxError):
            return None
        lines = self.text.split("\n")[max((error.lineno or 1) - 4, 0) : error.lineno]
        is_old = isinstance(error, TabError) or any(_OLD_SYNTAX.search(line.partition("#")[0]) for line in lines)
        return f"{os.path.relpath(self.path)}:{error.lineno} has its syntax" if is_old else None


def parsed(source: str | bytes) -> Any:
    """The tree, or the SyntaxError."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))


_parsed_once = functools.lru_cache(maxsize=256)(parsed)


def is_python3(text: str, tree: Any) -> bool:
    """Whether a file has what Python 2 could not run."""
    if isinstance(tree, SyntaxError):
        return bool(_NEW_SYNTAX.search(text))
    prints_as_function = "print_function" in text
    for node in ast.walk(tree):
        if type(node).__name__ in _NEW_NODES or any(
            getattr(node, x, None) for x in ("annotation", "returns", "kwonlyargs")
        ):
            return True
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", "")
            if (name == "super" and not node.args) or (name == "print" and node.keywords and not prints_as_function):
                return True
    return False


def reason_for(program: str) -> str | None:
    """Why the program is taken for Python 2, if it is."""
    try:
        files = files_of(program)
    except OSError:
        return None
    reasons = [*(file.old_syntax() for file in files), _old_name_in(files)]
    reason = next(filter(None, reasons), None)
    return None if reason is None or any(is_python3(file.text, file.tree) for file in files) else reason


def programs_among(paths: list[str], is_python2: bool | None) -> dict[str, str | None]:
    """The files of Python 2 that no other imports, each with the reason unless `is_python2` gives that."""
    files = [_File(path) for path in paths if os.access(path, os.R_OK)]
    if not is_python2 and not any(file.old_syntax() or _has_old_name(file) for file in files):
        return {}
    imported = {each.path for file in files for each in files_of(file.path, surely=False)[1:]}
    starts = [file.path for file in files if file.path not in imported or "__main__" in file.text]
    reasons = {path: None if is_python2 else reason_for(path) for path in starts}
    return {path: reason for path, reason in reasons.items() if is_python2 or reason}


def _has_old_name(file: _File) -> bool:
    is_likely = isinstance(file.tree, ast.AST) and _OLD_WORDS.search(file.text)
    return bool(is_likely) and any(_old_name_at(node, set()) for node in ast.walk(file.tree))


def files_of(program: str, *, surely: bool = True) -> list[_File]:
    """The program and the files that it imports: at their top and under no condition, or with `surely` off anywhere."""
    start = os.path.dirname(os.path.abspath(program))
    paths, files = [os.path.abspath(program)], []
    for path in paths:
        files.append(_File(path))
        folders = [os.path.dirname(path), start, os.getcwd(), *[os.path.dirname(start)] * ("sys.path" in files[0].text)]
        for indent, module, names, plain in _IMPORT.findall(files[-1].text):
            if not (indent and surely):
                words = re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", names or plain))
                dotted = [module, *(f"{(module.rstrip('.') and module + '.') or module}{x}" for x in words)]
                paths += (each for each in _found(dotted if module else words, folders) if each not in paths)
    return files


def _found(modules: Iterable[str], folders: list[str]) -> Iterator[str]:
    for module in modules:
        dots, parts = len(module) - len(module.lstrip(".")), module.lstrip(".").split(".")
        for folder in [os.path.join(folders[0], *[".."] * (dots - 1))] if dots else folders:
            places = (os.path.normpath(os.path.join(folder, *parts[: count + 1])) for count in range(len(parts)))
            found = [x for at in places for x in (f"{at}.py", os.path.join(at, "__init__.py")) if os.path.isfile(x)]
            if found:
                yield from found
                break


def _old_name_in(files: list[_File]) -> str | None:
    """A name of Python 2 alone, which nothing defines, at a place that the program reaches under no condition."""
    trees = {file.path: file.tree for file in files if isinstance(file.tree, ast.AST)}
    definitions: dict[str, list[tuple[str, Any]]] = {}
    bound: set[Any] = set()
    for path, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
                definitions.setdefault(node.name, []).append((path, node))
            if isinstance(getattr(node, "ctx", None), ast.Store) or isinstance(node, (ast.alias, ast.arg)):
                bound.update(getattr(node, field, None) for field in ("id", "attr", "name", "asname", "arg"))
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                is_foreign = not any(str(node.module).rpartition(".")[2] in each for each in trees)
                bound.update(_OLD_NAMES if is_foreign else ())
    bound.update(definitions, _OLD_METHODS[:1] if "pandas" in bound else ())
    pending: list[tuple[str, Any]] = list(trees.items())
    for path, code in pending:
        for node in _unconditional(code):
            name = _old_name_at(node, bound)
            if name:
                return f"{os.path.relpath(path)}:{node.lineno} uses {name}"
            if isinstance(node, ast.Call):
                called = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
                is_app = called == "run" and "app" in ast.dump(node.func)
                pending += definitions.pop("main" if is_app else called, ())
    return None


def _unconditional(code: Any) -> Iterator[Any]:
    for node in ast.iter_child_nodes(code):
        is_guard = isinstance(node, ast.If) and "__main__" not in ast.dump(node.test)
        if is_guard or isinstance(node, (ast.Try, ast.IfExp, ast.BoolOp, ast.Lambda)):
            if any(isinstance(each, ast.Return) for each in ast.walk(node)):
                return
        elif not isinstance(node, (ast.FunctionDef, ast.ClassDef)) or (
            isinstance(code, ast.ClassDef) and node.name == "__init__"
        ):
            yield node
            yield from _unconditional(node)


def _old_name_at(node: Any, bound: set[Any]) -> str | None:
    if isinstance(node, ast.Import):
        return next((each.name for each in node.names if each.name in _OLD_MODULES), None)
    if isinstance(node, ast.ImportFrom) and node.module == "itertools":
        return next((each.name for each in node.names if each.name in _OLD_IMPORTS), None)
    if isinstance(node, ast.ImportFrom):
        return node.module if node.module in _OLD_MODULES and not node.level else None
    if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in _OLD_METHODS:
        name = node.func.attr  # type: ignore[attr-defined]
        return name if name not in bound and len(node.args) == (name == "has_key") else None
    return node.id if isinstance(node, ast.Name) and node.id in _OLD_NAMES and node.id not in bound else None
