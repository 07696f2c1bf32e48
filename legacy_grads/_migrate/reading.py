"""Reads a group of linked files, and places the findings that their comments do not hide."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Container, Iterator, Mapping, Sequence

from .findings import NodeFinding, Rule, Severity
from .layout import File
from .located import LocatedFinding, located
from .notebook import parsed, place_of
from .processes import collector_paused
from .project import WORTH_A_LOOK, Project
from .script import Script
from .sources import UNREADABLE, SourceFile

_IGNORE = re.compile(r"#.*legacy-grads: *ignore(-file)?(?:\[([\w\s,-]*)\])?")
_WITH_PYTHON = re.compile(r"%%(python|pypy|px|cython|script\s.*python|(write)?file\s.*\.py\b)")
_MAGIC_WITH_CODE = re.compile(r"%+(time|timeit|prun|run|tensorflow_version)\b.*\S")


class Reading:
    def __init__(
        self,
        group: Sequence[File],
        era: str | None,
        counter_orders: Mapping[Path, bool],
        judged: Container[Path],
        codes: Mapping[str, str] | None = None,
    ) -> None:
        """Only the files in `judged` are searched for findings. The others are read for what they tell of those.

        `codes` stand for what is on disk, by real path.
        """
        reals = {file.path: os.path.realpath(file.path) for file in group}
        self.instead = {path: codes[real] for path, real in reals.items() if codes and real in codes}
        self._judged = judged
        self.group, self._era, self._orders = group, era, counter_orders
        self.sources: dict[Path, SourceFile] = {}
        self.unreadable: dict[Path, LocatedFinding] = {}
        self.project: Project  # as of the last call of `findings`
        for file in group:
            try:
                self.sources[file.path] = SourceFile(file.path)
            except UNREADABLE as error:
                self.unreadable[file.path] = unreadable(file.path, error)

    @property
    def codes(self) -> dict[Path, str]:
        return {path: self.instead.get(path, source.code) for path, source in self.sources.items()}

    def findings(self, codes: Mapping[Path, str]) -> dict[Path, list[LocatedFinding]]:
        """In this version of the code. A file that turns out to be unreadable moves from `sources` to `unreadable`."""
        codes = {path: code for path, code in codes.items() if path in self.sources}
        try:
            return self._findings(self.group, codes)
        except UNREADABLE as error:
            errors = dict(self._errors_alone(codes)) or dict.fromkeys(codes, error)
        for path, each in errors.items():
            self.unreadable[path] = unreadable(path, each)
            del self.sources[path]
        return self.findings(codes)

    def _errors_alone(self, codes: Mapping[Path, str]) -> Iterator[tuple[Path, Exception]]:
        for file in (each for each in self.group if each.path in codes and len(codes) > 1):
            try:
                self._findings([file._replace(imports=[])], {file.path: codes[file.path]})
            except UNREADABLE as error:
                yield file.path, error

    def _findings(self, group: Sequence[File], codes: Mapping[Path, str]) -> dict[Path, list[LocatedFinding]]:
        with collector_paused():
            self.project = project = Project(group, codes, self._era, self._orders)
            found = project.findings(self._judged)
            for path in codes.keys() - found.keys():
                parsed(codes[path])
            return {
                path: _in_file(self.sources[path], code, project.scripts.get(path), found.get(path, []))
                for path, code in codes.items()
            }


def unreadable(path: Path, error: Exception) -> LocatedFinding:
    if os.path.isdir(path) and os.path.islink(path):
        message = "This link to a folder with Python files is not followed. Name it too, to have it read."
        return LocatedFinding(path, 1, 1, Rule.UNREADABLE, message)
    if os.path.isdir(path):
        return LocatedFinding(path, 1, 1, Rule.UNREADABLE, "The folder is left alone: it cannot be listed.")
    if isinstance(error, UnicodeError) or (isinstance(error, SyntaxError) and "encoding" in error.msg):
        reason = "it is not UTF-8. Name its encoding in the first line, as in `# coding: latin-1`"
    elif isinstance(error, SyntaxError):
        reason = f"{error.msg.rstrip('.')}. If it is Python 2, `migrate --python2` converts it"
    else:
        reason = getattr(error, "strerror", None) or str(error) or "it is nested too deeply"
    line, column = (getattr(error, name, None) or 1 for name in ("lineno", "offset"))
    return LocatedFinding(path, line, column, Rule.UNREADABLE, f"The file is left alone: {reason}.")


def _in_file(source: SourceFile, code: str, script: Script | None, findings: list[NodeFinding]) -> list[LocatedFinding]:
    lines = re.split(r"\r\n|\r|\n", code)
    found, has_ignores = _in_magics(source, lines), "legacy-grads:" in code
    for finding in findings:
        assert script is not None
        if not (has_ignores and _is_ignored(script, finding, lines)):
            found.append(located(source.path, script, finding, lines))
    unique = {each[:5]: each for each in found}
    whole_file = [each for each in map(_IGNORE.search, lines) if each and each[1]] if "ignore-file" in code else []
    return sorted((x for x in unique.values() if not any(_covers(c, x.rule) for c in whole_file)), key=lambda x: x[1:3])


def _covers(comment: re.Match[str], rule: Rule) -> bool:
    return comment[2] is None or rule.id in re.split(r"[\s,]+", comment[2])


def _is_ignored(script: Script, finding: NodeFinding, lines: list[str]) -> bool:
    node: Any = finding.node
    numbers = {node.lineno, getattr(node, "end_lineno", node.lineno), script.program.statement_of(node).lineno}
    comments = (_IGNORE.search(lines[number - 1]) for number in numbers if number <= len(lines))
    return any(_covers(each, finding.rule) for each in comments if each)


def _in_magics(source: SourceFile, lines: list[str]) -> list[LocatedFinding]:
    if not source.notebook or not source.notebook.magics:
        return []
    found = []
    for number, line in enumerate(lines, 1):
        magic = source.notebook.magic_at(line)
        if magic and _MAGIC_WITH_CODE.match(magic) and not _IGNORE.search(magic):
            if "tensorflow_version" in magic:
                message = "This magic is gone. Take it out."
                found.append(
                    LocatedFinding(source.path, number, 1, Rule.GRAPH_MODE, message, severity=Severity.CRASHES)
                )
            else:
                message = "The code behind a magic is not checked. Put it on a line of its own."
                found.append(LocatedFinding(source.path, number, 1, Rule.UNVERIFIED, message))
    return found


def placed(source: SourceFile, code: str, found: list[LocatedFinding]) -> list[LocatedFinding]:
    """For a notebook: by cell, with the cells that were not read."""
    if source.notebook is None:
        return found
    places = [place_of(code, each.line) for each in found]
    reasons = dict.fromkeys(source.notebook.unreadable, "it is not Python 3")
    for cell, (why, text) in source.notebook.foreign.items():
        if not _IGNORE.search(text) and _WITH_PYTHON.match(why):
            reasons[cell] = f"it starts with {why}. Move its code to a file or a cell of its own"
        elif not why.startswith("%%") and WORTH_A_LOOK.search(text) and not _IGNORE.search(text):
            reasons[cell] = f"the notebook's language is {why}. If it is Python, choose that kernel and save it"
    skipped = [
        LocatedFinding(source.path, 1, 1, Rule.UNREADABLE, f"The cell is left alone: {reason}.", cell=cell)
        for cell, reason in reasons.items()
    ]
    found = [each._replace(cell=cell, line=line) for each, (cell, line) in zip(found, places)] + skipped
    return sorted(found, key=lambda each: each.cell or 0)
