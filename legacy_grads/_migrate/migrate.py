"""Rewrites a project until no rule has an edit left. Linked files take each pass together."""

from __future__ import annotations

import ast
import functools
import gc
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence

from ..errors import FileError, StackError
from . import facts, undo
from .diffs import diff_of, old_lines
from .edits import Edit, Reimport
from .findings import Rule
from .known.names import BACKEND
from .layout import File, groups_of
from .located import LocatedFinding
from .notebook import parsed
from .processes import mapper_for
from .reading import Reading, placed, unreadable
from .rules.raw_graph import needs_keras_2
from .sources import UNREADABLE, SourceFile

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


def survey(paths: Sequence[Path], program: Path, era: str) -> Survey:
    _require_libcst()
    group = groups_of([program], beside=paths)[0]
    reading = Reading(group, era, {}, ())
    reading.findings(reading.codes)
    scripts = reading.project.scripts
    migrated = [
        path
        for path, script in scripts.items()
        if any(each.name.is_in("pinned") or each.name.spelled == BACKEND for each in script.program.imports)
    ]
    needs_keras2 = any(script.uses_in(*facts.TF_LAYERS) or needs_keras_2(script) for script in scripts.values())
    return Survey(paths, needs_keras2, migrated)


def migrate(
    paths: Sequence[Path], era: str | None, *, write: bool, counter_orders: Mapping[Path, bool] | None = None
) -> Migration:
    """`counter_orders` has `Script.counter_is_raised_first` for the files that a recording shows."""
    _require_libcst()
    work = functools.partial(_migrate_group, era=era, orders=counter_orders or {}, is_written=write)
    with mapper_for(paths) as mapper:
        files = [file for group in mapper(work, groups_of(paths, mapper)) for file in group]
    left = {file.path: file.left for file in files}
    diffs = {file.path: file.diff for file in files if file.change}
    changed = [file.change for file in files if file.change]
    if write and changed:  # files that depend on each other change together, or not at all
        for source, _ in changed:
            source.require_writable()
        project = undo.keep({source.path: data for source, data in changed})
        try:
            for source, data in changed:
                source.write(data)
        except FileError as error:
            raise FileError(f"{error} {undo.how_to([project])}") from error
    order = {**dict.fromkeys(paths), **left}
    return Migration(
        {path: diffs[path] for path in paths if path in diffs},
        [finding for path in order for finding in left[path]],
        {path for path in paths if path in diffs or left[path]},
    )


class _MigratedFile(NamedTuple):
    path: Path
    left: list[LocatedFinding]
    diff: str = ""
    change: tuple[SourceFile, bytes] | None = None  # with its new content


def _migrate_group(
    group: Sequence[File], era: str | None, orders: Mapping[Path, bool], is_written: bool
) -> list[_MigratedFile]:
    gc.collect(0)  # the trees of the group before
    rewrite, files = _Rewrite(Reading(group, era, orders, {file.path for file in group})), []
    for file in group:
        found = _MigratedFile(file.path, rewrite.left_in(file, is_written=is_written))
        source, code = rewrite.reading.sources.get(file.path), rewrite.codes.get(file.path, "")
        if source is not None and code != source.code:
            found = found._replace(diff=diff_of(source, code), change=(source, source.encoded(code)))
        files.append(found)
    return files


def _require_libcst() -> None:
    try:
        import libcst  # noqa: F401
    except ImportError as error:
        raise StackError("migrate needs libcst. Install it with: pip install 'legacy-grads[migrate]'") from error


class _Rewrite:
    """The new code of a group of files, and the findings that are left in it."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._given = {file.path for file in reading.group if file.is_given}
        self._stuck: dict[Path, LocatedFinding] = {}  # read, but they cannot be rewritten
        while not self._settle():
            pass
        self._drop_orphans()

    def _settle(self) -> bool:
        """False if a file turned out to be beyond rewriting. The others then start again, beside it as it is."""
        from .rewriter import RoundTripError

        self.codes, failures = self.reading.codes, len(self._stuck) + len(self.reading.unreadable)
        for number in range(_MOST_PASSES):
            self._left = self.reading.findings(self.codes)
            if number and len(self._stuck) + len(self.reading.unreadable) > failures:
                return False
            failures = len(self._stuck) + len(self.reading.unreadable)
            edits = {path: [edit for each in found for edit in each.edits] for path, found in self._left.items()}
            new = self._rewritten(edits)
            if not new:
                return len(self._stuck) + len(self.reading.unreadable) == failures
            self.codes.update(new)
        self._stuck.update({path: unreadable(path, RoundTripError("the rewrite does not settle")) for path in new})
        return False

    def _rewritten(self, edits: Mapping[Path, Sequence[Edit]]) -> dict[Path, str]:
        """The files that these edits change."""
        from .rewriter import RoundTripError, rewritten

        new = {}
        for path in (each for each in edits if edits[each] and each in self._given and each not in self._stuck):
            try:
                new[path] = rewritten(self.codes[path], edits[path])
            except (*UNREADABLE, RoundTripError) as error:
                self._stuck[path] = unreadable(path, error)
        return {path: code for path, code in new.items() if code != self.codes[path]}

    def _drop_orphans(self) -> None:
        """Takes out the imports whose last use the rewrite took away, from the files that are done."""
        sources = self.reading.sources
        done = [path for path, found in self._left.items() if not found and self.codes[path] != sources[path].code]
        new = self._rewritten({path: self._orphans(path) for path in done})
        if new:
            # An import that is no longer used may be all that shows which Keras the code is for.
            after = self.reading.findings({**self.codes, **new})
            if all(len(after[path]) == len(found) for path, found in self._left.items()):
                self.codes.update(new)

    def _orphans(self, path: Path) -> list[Edit]:
        project = self.reading.project
        if path not in project.scripts:
            return []
        program = project.scripts[path].program
        before = {each.id for each in ast.walk(parsed(self.reading.sources[path].code)) if isinstance(each, ast.Name)}
        lost = before - {node.id for node in program.by_type[ast.Name]}
        return [
            Reimport(each.statement, each.position, None)
            for each in program.imports
            if each.local in lost
            and each.name.is_framework
            and not each.name.is_in("K")
            and not project.is_needed(path, each.local)
        ]

    def left_in(self, file: File, *, is_written: bool) -> list[LocatedFinding]:
        path = file.path
        failure = self.reading.unreadable.get(path) or self._stuck.get(path)
        found = [failure] if failure else [each._replace(is_rewritable=False, edits=()) for each in self._left[path]]
        if found and not file.is_given:
            importer = next(each.path for each in self.reading.group if path in each.imports)
            message = f"{importer} imports this file, which has findings and was not named. Add it to the paths."
            return [LocatedFinding(path, 1, 1, Rule.UNREADABLE, message)]
        if failure:
            return found
        source, code = self.reading.sources[path], self.codes[path]
        if not is_written and found and code != source.code:
            numbers = old_lines(source.code, code)
            found = [each._replace(line=numbers[each.line - 1], run_at=None) for each in found]
        return placed(source, code if is_written else source.code, found)
