"""Turns the source of Python 2 into Python 3 that means the same. fissix does the syntax."""

from __future__ import annotations

import functools
import importlib
import itertools
import logging
import re
import sys
import tempfile
from typing import Any, NamedTuple, Sequence

from .._values.patching import patched
from ..errors import FileError
from . import leaks
from .detection import is_python3, parsed

_FIXERS = """apply except exec execfile funcattrs getcwdu has_key imports imports2 metaclass methodattrs ne nonzero
    numliterals paren print raise repr sys_exc throw tuple_params types urllib xreadlines"""


class Converted(NamedTuple):
    code: str  # with each line in its old place, but for rare constructs
    imports: list[str]  # what must run before it

    def tree(self) -> Any:
        """With the imports, which take no line here."""
        tree = parsed(self.code)
        at = len(list(itertools.takewhile(_is_preamble, tree.body)))
        tree.body[at:at] = parsed("; ".join(self.imports)).body
        return tree

    def whole(self) -> str:
        return with_first_lines(self.code, self.imports)


def with_first_lines(code: str, new: Sequence[str]) -> str:
    """They come after the docstring and the imports from `__future__`."""
    lines = re.findall(r".*\n|.+", code)
    first = next((each for each in parsed(code).body if not _is_preamble(each)), None)
    if first is None or not new:
        return code
    at = min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1
    end = "\r\n" if lines[0].endswith("\r\n") else "\n"
    return "".join([*lines[:at], *(f"{each}{end}" for each in new), *lines[at:]])


def _is_preamble(statement: Any) -> bool:
    is_text = type(getattr(statement, "value", None)).__name__ in ("Str", "Constant") and not hasattr(
        statement, "targets"
    )
    return is_text or getattr(statement, "module", None) == "__future__"


def converted(source: str, path: str, library: str, *, is_in_package: bool) -> Converted:
    """`library` is the folder of fissix. A file that only Python 3 can run stays as it is."""
    tree = parsed(source)
    if not source.strip() or (not isinstance(tree, SyntaxError) and is_python3(source, tree)):
        return Converted(source, [])
    tool = _tool(library, is_in_package and "absolute_import" not in source)
    from . import meaning

    text = source.replace("\r\n", "\n")
    if re.search(r"^ *\t", text, re.MULTILINE) and re.search(r"^\t* +\S", text, re.MULTILINE):
        text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(), text)
    try:
        old = tool.refactor_string(f"{text}\n", path)
    except Exception as error:  # its parser and its tokenizer share no class of errors
        if not isinstance(tree, SyntaxError):
            return Converted(source, [])
        raise FileError(f"{path} is neither Python 2 ({error}) nor Python 3 ({tree}). Mend its syntax.") from None
    imports = meaning.keep(old)
    code = str(old)[:-1]
    tree = parsed(code)
    if isinstance(tree, SyntaxError):
        raise FileError(f"{path}:{tree.lineno} cannot be converted from Python 2: {tree.msg}. Rewrite that line.")
    leaks.refuse(tree, path)
    return Converted(code.replace("\n", "\r\n") if "\r\n" in source else code, imports)


@functools.lru_cache(maxsize=None)
def _tool(library: str, has_implicit_imports: bool) -> Any:
    for name in ("RefactoringTool", "fissix"):
        logging.getLogger(name).disabled = True
    # It would keep its grammar in the user's home, as a pickle that another Python may not read.
    with tempfile.TemporaryDirectory() as folder, patched(sys, "path", [library, *sys.path[1:]]):
        appdirs = importlib.import_module("appdirs")
        with patched(appdirs, "user_cache_dir", lambda *args, **options: folder):
            refactor, _ = map(importlib.import_module, ("fissix.refactor", "fissix.patcomp"))
    fixers = [*_FIXERS.split(), "import"] if has_implicit_imports else _FIXERS.split()

    class Tool(refactor.RefactoringTool):  # type: ignore[misc,name-defined]
        def log_error(self, *args: Any) -> None:
            raise

    return Tool([f"fissix.fixes.fix_{name}" for name in fixers])
