"""Runs the rules on a file, and places what they find."""

from __future__ import annotations

import contextlib
import gc
import itertools
import os
import re
import signal
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Iterator, Sequence

from .findings import Finding, Rule
from .located import LocatedFinding, located
from .notebook import parsed, place_of
from .rules import RULES, unverified
from .script import Script
from .sources import SourceFile

_IGNORE = re.compile(r"#.*legacy-grads: *ignore(-file)?(?:\[([\w\s,-]*)\])?")
_WORTH_A_LOOK = re.compile(r"keras|tensorflow|legacy_grads|total_loss|_feed_|get_updates|get_gradients|write_grads")
_MAGIC_WITH_CODE = re.compile(r"%+(time|timeit|prun|run|tensorflow_version)\b.*\S")
_BYTES_WORTH_PROCESSES, _MOST_PROCESSES = 200_000, 8
UNREADABLE = (OSError, SyntaxError, ValueError, RecursionError, MemoryError)  # the parser's two for deep nesting


def scan(paths: Sequence[Path], era: str | None) -> list[LocatedFinding]:
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(paths))
    if processes < 2 or sum(map(os.path.getsize, filter(os.path.isfile, paths))) < _BYTES_WORTH_PROCESSES:
        with _collector_paused():
            found_here = [finding for path in paths for finding in _scan_file(path, era)]
            gc.freeze()  # the process is about to end, which frees the last tree sooner than the collector does
            return found_here
    with ProcessPoolExecutor(processes, initializer=_start_process) as pool:
        found = pool.map(_scan_file, paths, itertools.repeat(era), chunksize=1 + len(paths) // 200)
        return list(itertools.chain.from_iterable(found))


def _start_process() -> None:
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C prints a traceback for each process


def _scan_file(path: Path, era: str | None) -> list[LocatedFinding]:
    gc.collect(0)  # the tree of the file before
    try:
        source = SourceFile(path)
        found = findings_in(source, source.code, era, thorough=False)
        return placed(source, source.code, [each._replace(edits=()) for each in found])
    except UNREADABLE as error:
        return [unreadable(path, error)]


def unreadable(path: Path, error: Exception) -> LocatedFinding:
    if isinstance(error, UnicodeError) or (isinstance(error, SyntaxError) and "encoding" in error.msg):
        reason = "it is not UTF-8. Name its encoding in the first line, as in `# coding: latin-1`"
    elif isinstance(error, SyntaxError):
        reason = f"{error.msg.rstrip('.')}. If it is Python 2, convert it with 2to3 first"
    else:
        reason = getattr(error, "strerror", None) or str(error) or "it is nested too deeply"
    line, column = (getattr(error, name, None) or 1 for name in ("lineno", "offset"))
    return LocatedFinding(path, line, column, Rule.UNREADABLE, f"The file is left alone: {reason}.")


def examined(code: str, era: str | None, *, thorough: bool, order: bool | None = None) -> Script:
    with _collector_paused():
        script = Script(parsed(code), era, order)
        for rule in RULES:
            rule(script)
        if thorough:
            unverified.check(script)
        return script


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A tree has no garbage while it is in use, and looking for some takes a third of the time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def findings_in(
    source: SourceFile, code: str, era: str | None, *, thorough: bool, order: bool | None = None
) -> list[LocatedFinding]:
    """With `thorough`, also every use that no test covers."""
    lines = re.split(r"\r\n|\r|\n", code)
    found = _in_magics(source, lines, thorough)
    if _WORTH_A_LOOK.search(code) is None:
        parsed(code)
    else:
        script = examined(code, era, thorough=thorough, order=order)
        is_old = era is not None or any(
            not each.is_common and each.rule is not Rule.UNVERIFIED for each in script.findings
        )
        has_ignores = "legacy-grads:" in code
        for finding in script.findings:
            is_listed = thorough or (finding.rule is not Rule.UNVERIFIED and (is_old or not finding.is_common))
            if is_listed and not (has_ignores and _is_ignored(script, finding, lines)):
                found.append(located(source.path, script, finding, lines))
    unique = {each[:5]: each for each in found}
    whole_file = [each for each in map(_IGNORE.search, lines) if each and each[1]] if "ignore-file" in code else []
    return sorted((x for x in unique.values() if not any(_covers(c, x.rule) for c in whole_file)), key=lambda x: x[1:3])


def _covers(comment: re.Match[str], rule: Rule) -> bool:
    return comment[2] is None or rule.id in re.split(r"[\s,]+", comment[2])


def _is_ignored(script: Script, finding: Finding, lines: list[str]) -> bool:
    node: Any = finding.node
    numbers = {node.lineno, getattr(node, "end_lineno", node.lineno), script.program.statement_of(node).lineno}
    comments = (_IGNORE.search(lines[number - 1]) for number in numbers if number <= len(lines))
    return any(_covers(each, finding.rule) for each in comments if each)


def _in_magics(source: SourceFile, lines: list[str], thorough: bool) -> list[LocatedFinding]:
    found = []
    for number, line in enumerate(lines, 1) if source.notebook and source.notebook.magics else ():
        magic = source.notebook.magic_at(line) if source.notebook else None
        if magic and _MAGIC_WITH_CODE.match(magic) and not _IGNORE.search(magic):
            if "tensorflow_version" in magic:
                found.append(
                    LocatedFinding(source.path, number, 1, Rule.GRAPH_MODE, "This magic is gone. Take it out.")
                )
            elif thorough:
                message = "The code behind a magic is not checked. Put it on a line of its own."
                found.append(LocatedFinding(source.path, number, 1, Rule.UNVERIFIED, message))
    return found


def placed(source: SourceFile, code: str, found: list[LocatedFinding]) -> list[LocatedFinding]:
    """For a notebook: by cell, with the cells that could not be read."""
    if source.notebook is None:
        return found
    places = [place_of(code, each.line) for each in found]
    message = "The cell is left alone: it is not Python 3."
    skipped = [
        LocatedFinding(source.path, 1, 1, Rule.UNREADABLE, message, cell=cell) for cell in source.notebook.unreadable
    ]
    found = [each._replace(cell=cell, line=line) for each, (cell, line) in zip(found, places)] + skipped
    return sorted(found, key=lambda each: each.cell or 0)
