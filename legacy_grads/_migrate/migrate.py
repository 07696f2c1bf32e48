"""Rewrites a project until no rule has an edit left. Linked files take each pass together."""

from __future__ import annotations

import ast
import functools
import gc
import os
import re
from pathlib import Path
from typing import Collection, Mapping, NamedTuple, Sequence

from .._run.eras import ERA_NAMES
from .._values.dropped_names import replacement_for
from ..errors import FileError, StackError
from . import stopgap, undo
from .diffs import diff_of, old_lines
from .edits import Edit, Reimport
from .findings import Rule
from .known.names import BACKEND
from .layout import File, groups_of
from .located import LocatedFinding
from .notebook import parsed
from .processes import mapper_for
from .python2 import Conversion, convert
from .reading import Reading, placed, unreadable
from .rules.raw_graph import is_for_tf1, needs_keras_2
from .sources import UNREADABLE, SourceFile

_MOST_PASSES = 10
_MIGRATED = re.compile(r"^\s*from legacy_grads( import .*\b|\.)(pinned|backend)\b", re.MULTILINE)


class Migration(NamedTuple):
    diffs: dict[Path, str]  # of the files that change
    left: list[LocatedFinding]  # at the lines of the files as they are on disk afterwards
    relevant: set[Path]  # the files that change, or have findings left
    stopgaps: list[Path]  # the entry points that have one
    python2: Conversion


class Wishes(NamedTuple):
    is_python2: bool | None = None  # None leaves it to the code
    may_stopgap: bool = False
    needing_stopgap: Collection[Path] = ()  # whatever the rules find in them


_AS_FOUND = Wishes()


class Survey(NamedTuple):
    """What must be known of a project before its program is recorded."""

    paths: Sequence[Path]
    needs_keras2: bool
    migrated: list[Path]  # the program's files that import what only migrated code does
    files: set[str]  # the real paths of those that it may import


def survey(paths: Sequence[Path], program: Path, era: str, is_python2: bool | None) -> Survey:
    _require_libcst()
    codes = {os.path.realpath(path): code for path, code in convert(paths, is_python2).codes.items()}
    group = groups_of([program], beside=paths, codes=codes)[0]
    reading = Reading(group, era, {}, (), codes)
    reading.findings(reading.codes)
    scripts = reading.project.scripts
    migrated = [
        path
        for path, script in scripts.items()
        if any(each.name.is_in("pinned") or each.name.spelled == BACKEND for each in script.program.imports)
    ]
    needs_keras2 = any(map(needs_keras_2, scripts.values()))
    return Survey(paths, needs_keras2, migrated, {os.path.realpath(file.path) for file in group})


def migrate(
    paths: Sequence[Path],
    era: str | None,
    *,
    write: bool,
    counter_orders: Mapping[Path, bool] | None = None,
    wishes: Wishes = _AS_FOUND,
) -> Migration:
    """`counter_orders` has `Script.counter_is_raised_first` for the files that a recording shows."""
    _require_libcst()
    python2 = convert(paths, wishes.is_python2)
    codes = {os.path.realpath(path): code for path, code in python2.codes.items()}
    work = functools.partial(_migrate_group, era=era, orders=counter_orders or {}, is_written=write, codes=codes)
    with mapper_for(paths) as mapper:
        groups = groups_of(paths, mapper, codes=codes)
        files = [file for group in mapper(functools.partial(work, wishes=wishes), groups) for file in group]
        blind = [file.path for file in files if file.imports_by_name]
        if blind and any(file.has_stopgap for file in files):  # they may import a file that needs it
            wishes = wishes._replace(needing_stopgap=[*wishes.needing_stopgap, *blind])
            files = [file for group in mapper(functools.partial(work, wishes=wishes), groups) for file in group]
    if python2.failures and write:
        raise FileError(f"{next(iter(python2.failures.values())).message} Nothing was rewritten.")
    left = {file.path: file.left for file in files}
    left.update({path: [finding] for path, finding in python2.failures.items()})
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
        [file.path for file in files if file.has_stopgap],
        python2,
    )


class _MigratedFile(NamedTuple):
    path: Path
    left: list[LocatedFinding]
    diff: str = ""
    change: tuple[SourceFile, bytes] | None = None  # with its new content
    has_stopgap: bool = False
    imports_by_name: bool = False


def _migrate_group(
    group: Sequence[File],
    era: str | None,
    orders: Mapping[Path, bool],
    is_written: bool,
    codes: Mapping[str, str],
    wishes: Wishes,
) -> list[_MigratedFile]:
    gc.collect(0)  # the trees of the group before
    reading = Reading(group, era, orders, {file.path for file in group}, codes)
    if not wishes.may_stopgap:
        given = [file.path for file in group if file.is_given and file.path in reading.sources]
        reading.instead.update({path: stopgap.taken_from(reading.codes[path]) for path in given})
    rewrite, files = _Rewrite(reading), []
    entries, kept = rewrite.stopgaps(era, wishes)
    first = reading.codes
    for file in group:
        path, source = file.path, reading.sources.get(file.path)
        code = (first if path in kept else rewrite.codes).get(path, "")
        code = stopgap.added_to(code, entries[path]) if path in entries else code
        left = rewrite.left_in(file, code if is_written or source is None else source.code, is_kept=path in kept)
        is_blind = path not in kept and bool(stopgap.IMPORTS_BY_NAME.search(code))
        found = _MigratedFile(path, left, has_stopgap=path in entries, imports_by_name=is_blind)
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
            if not number:
                self._is_for_tf1 = any(map(is_for_tf1, self.reading.project.scripts.values()))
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
        first = self.reading.codes
        done = [path for path, found in self._left.items() if not found and self.codes[path] != first[path]]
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
        before = {each.id for each in ast.walk(parsed(self.reading.codes[path])) if isinstance(each, ast.Name)}
        lost = before - {node.id for node in program.by_type[ast.Name]}
        return [
            Reimport(each.statement, each.position, None)
            for each in program.imports
            if each.local in lost
            and each.name.is_framework
            and not each.name.is_in("K")
            and not project.is_needed(path, each.local)
        ]

    def stopgaps(self, era: str | None, wishes: Wishes) -> tuple[dict[Path, str], set[Path]]:
        """The entry points that get one, with their era, and the files that are then not rewritten."""
        first = self.reading.codes
        if era is None and self._is_for_tf1:
            era = ERA_NAMES[0]
        if not wishes.may_stopgap or era is None or era not in ERA_NAMES:
            return {}, set()
        asked = set(map(os.path.realpath, wishes.needing_stopgap))
        blocked = {path for path, found in self._left.items() if any(map(stopgap.blocks, found))}
        blocked.update(path for path, code in first.items() if stopgap.is_in(code) or os.path.realpath(path) in asked)
        changed = {path for path, code in first.items() if self.codes[path] != code}
        programs = stopgap.programs_that_need_it(self.reading.group, first, blocked, changed)
        # Code that is on its way to Keras 3 no longer runs as old code.
        migrated = {path for path, code in first.items() if _MIGRATED.search(code)}
        programs = {entry: files for entry, files in programs.items() if entry in self._given and not files & migrated}
        return dict.fromkeys(programs, era), set().union(*programs.values())

    def left_in(self, file: File, shown: str, *, is_kept: bool) -> list[LocatedFinding]:
        """At the lines of the `shown` code. A file that `is_kept` runs under a stopgap."""
        path = file.path
        failure = self.reading.unreadable.get(path) or self._stuck.get(path)
        found = [failure] if failure else [each._replace(is_rewritable=False, edits=()) for each in self._left[path]]
        if is_kept and not failure:
            supplied = [stopgap.as_supplied(each) for each in found if stopgap.blocks(each)]
            found = supplied + [each for each in found if replacement_for(each.subject)]
        if found and not file.is_given and not is_kept:
            importer = next(each.path for each in self.reading.group if path in each.imports)
            message = f"{importer} imports this file, which has findings and was not named. Add it to the paths."
            return [LocatedFinding(path, 1, 1, Rule.UNREADABLE, message)]
        if failure:
            return found
        source, code = self.reading.sources[path], self.codes[path]
        if found and code != shown:
            numbers = old_lines(shown, code)
            found = [each._replace(line=numbers[each.line - 1], run_at=None) for each in found]
        return placed(source, shown, found)
