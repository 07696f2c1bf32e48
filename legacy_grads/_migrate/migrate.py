"""Rewrites a file until no rule has an edit left."""

from __future__ import annotations

import ast
import difflib
import re
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence

from ..errors import StackError
from . import facts
from .edits import Edit, Reimport
from .known.names import BACKEND
from .located import LocatedFinding
from .notebook import parsed
from .program import Program
from .scan import UNREADABLE, findings_in, placed, unreadable
from .script import Script
from .sources import SourceFile

_MOST_PASSES = 10


class Migration(NamedTuple):
    diffs: dict[Path, str]  # of the files that change
    left: list[LocatedFinding]  # at the lines of the files as they are on disk afterwards
    relevant: set[Path]  # the files that change, or have findings left


class Survey(NamedTuple):
    """What must be known of a project before its program is recorded."""

    paths: Sequence[Path]
    needs_keras2: bool
    migrated: list[Path]  # the program's files that import what only migrated code does


def survey(paths: Sequence[Path], program: Path) -> Survey:
    _require_libcst()
    try:
        script = Script(parsed(SourceFile(program).code), None)
    except UNREADABLE:
        return Survey(paths, False, [])
    is_migrated = any(each.name.is_in("pinned") or each.name.spelled == BACKEND for each in script.program.imports)
    return Survey(paths, bool(script.uses_in(*facts.TF_LAYERS)), [program] if is_migrated else [])


def migrate(
    paths: Sequence[Path], era: str | None, *, write: bool, counter_orders: Mapping[Path, bool] | None = None
) -> Migration:
    """`counter_orders` has `Script.counter_is_raised_first` for the files that a recording shows."""
    _require_libcst()
    results = {path: _migrate_file(path, era, write, (counter_orders or {}).get(path)) for path in paths}
    return Migration(
        {path: diff for path, (diff, _) in results.items() if diff},
        [finding for _, left in results.values() for finding in left],
        {path for path, result in results.items() if any(result)},
    )


def _require_libcst() -> None:
    try:
        import libcst  # noqa: F401
    except ImportError as error:
        raise StackError("migrate needs libcst. Install it with: pip install 'legacy-grads[migrate]'") from error


def _migrate_file(path: Path, era: str | None, write: bool, order: bool | None) -> tuple[str, list[LocatedFinding]]:
    from .rewriter import RoundTripError, rewritten

    try:
        source = SourceFile(path)
        code = source.code
        for _ in range(_MOST_PASSES):
            left = findings_in(source, code, era, thorough=True, order=order)
            edits = [edit for finding in left for edit in finding.edits]
            new = rewritten(code, edits) if edits else code
            if new == code:
                break
            code = new
        else:
            raise RoundTripError("the rewrite does not settle")
        orphans = [] if left else _orphans(source.code, code)
        # An import that is no longer used may be all that shows which Keras the file is for.
        if orphans and not findings_in(source, rewritten(code, orphans), era, thorough=True, order=order):
            code = rewritten(code, orphans)
    except (*UNREADABLE, RoundTripError) as error:
        return "", [unreadable(path, error)]
    left = [finding._replace(is_rewritable=False, edits=()) for finding in left]
    if write and code != source.code:
        source.write(code)
    elif code != source.code:
        old_lines = _old_lines(source.code, code)
        left = [finding._replace(line=old_lines[finding.line - 1]) for finding in left]
    return _diff(source, code), placed(source, code if write else source.code, left)


def _orphans(before: str, after: str) -> list[Edit]:
    """The imports whose last use the rewrite took away."""
    old, new = Program(parsed(before)), Program(parsed(after))
    lost = {node.id for node in old.by_type[ast.Name]} - {node.id for node in new.by_type[ast.Name]}
    imports = (
        each for each in new.imports if each.local in lost and each.name.is_framework and not each.name.is_in("K")
    )
    return [Reimport(each.statement, each.position, None) for each in imports]


def _lines(code: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", code)


def _old_lines(before: str, after: str) -> list[int]:
    """For each line of the new code, the number of the one that it came from."""
    numbers = []
    for _, start, end, first, last in difflib.SequenceMatcher(None, _lines(before), _lines(after)).get_opcodes():
        for offset in range(last - first):
            candidates = _lines(before)[start:end] if end - start not in (0, last - first) else []
            nearest = difflib.get_close_matches(_lines(after)[first + offset], candidates, 1, 0) if candidates else []
            numbers.append(start + 1 + (candidates.index(nearest[0]) if nearest else offset * (end > start)))
    return numbers


def _diff(source: SourceFile, code: str) -> str:
    name, notebook = source.path.as_posix(), source.notebook
    if notebook is None:
        parts = [(name, source.code, code)]
    else:
        old, new = notebook.cells_of(source.code), notebook.cells_of(code)
        parts = [(f"{name} (cell {cell})", old[cell] + "\n", new[cell] + "\n") for cell in old]
    lines = (line for label, a, b in parts for line in difflib.unified_diff(_lines(a), _lines(b), label, label))
    return "".join(line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n" for line in lines)
