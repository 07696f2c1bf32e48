"""A program that would crash after the rewrite keeps its code, and turns on what `run` supplies at its entry point."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Collection, Mapping, Sequence

from .._python2.conversion import with_first_lines
from .findings import Rule, Severity
from .layout import File, reached_from
from .located import LocatedFinding

_IMPORT = "import legacy_grads  # a stopgap: old TensorFlow's names and numbers, on today's"
_LINES = re.compile(rf'^{re.escape(_IMPORT)}\r?\nlegacy_grads\.enable_legacy\("[\w.]+"\)\r?\n', re.MULTILINE)
_CALL = re.compile(r"^[\w.]*\benable_legacy\(", re.MULTILINE)
_MAIN = re.compile(r"^if\s*\(?\s*__name__\s*==", re.MULTILINE)
_OF_TF1 = (Rule.ESTIMATOR, Rule.TF_LAYERS, Rule.NEEDS_KERAS2, Rule.RAW_GRAPH, Rule.CHECKPOINT)
IMPORTS_BY_NAME = re.compile(r"\b(import_module|__import__|load_source)\(")


def added_to(code: str, era: str) -> str:
    return code if is_in(code) else with_first_lines(code, [_IMPORT, f'legacy_grads.enable_legacy("{era}")'])


def taken_from(code: str) -> str:
    return _LINES.sub("", code)


def is_in(code: str) -> bool:
    return bool(_CALL.search(code))


def blocks(finding: LocatedFinding) -> bool:
    return finding.severity is Severity.CRASHES and finding.rule is not Rule.UNREADABLE


def as_supplied(finding: LocatedFinding) -> LocatedFinding:
    """What a finding becomes once the stopgap is in. The many uses of TF 1's own parts are summed up by name."""
    return finding._replace(
        severity=Severity.UNKNOWN,
        message=f"The stopgap supplies this. Without it: {finding.message}",
        subject=finding.subject if finding.rule in _OF_TF1 else "",
        is_supplied=True,
    )


def programs_that_need_it(
    group: Sequence[File], codes: Mapping[Path, str], blocked: Collection[Path], changed: Collection[Path]
) -> dict[Path, set[Path]]:
    """The entry point of each, with its files. A file cannot be rewritten for one program and kept for another."""
    imports = {file.path: file.imports for file in group}
    imported = {path for file in group for path in file.imports}
    entries = [path for path in codes if path not in imported or _MAIN.search(codes[path]) or is_in(codes[path])]
    programs = {entry: reached_from(entry, imports.__getitem__) for entry in entries}
    for path in codes:  # in a ring of imports, any file may be the first
        if not any(path in files for files in programs.values()):
            programs[path] = reached_from(path, imports.__getitem__)
    kept, found = set(blocked), {}
    while True:
        more = {entry: files for entry, files in programs.items() if entry not in found and files & kept}
        if not more:
            break
        found.update(more)
        kept.update(path for files in more.values() for path in files if path in changed)
    # With `python -m`, the packages around an entry point come before it.
    around = [file for file in group if file.path.name == "__init__.py" and file.path in codes]
    folders = {folder for file in group if file.path in found for folder in file.location.parents}
    first = (file.path for file in around if file.location in folders and "import" in codes[file.path])
    return {**{path: reached_from(path, imports.__getitem__) for path in first}, **found}
