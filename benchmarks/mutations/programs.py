"""The programs of a list file, their mutants, and the files in which results are kept."""

import difflib
import itertools
import json
import random
import shutil
from pathlib import Path
from typing import NamedTuple

from .changes import changes_to


class Program(NamedTuple):
    folder: Path
    program: str
    side: str
    args: list
    files: list  # those that are changed

    @property
    def name(self):
        return self.folder.name

    def copy_to(self, folder, mutant=None):
        """Returns the copy's main file."""
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
        if mutant is not None:
            (folder / mutant.file).write_bytes(mutant.source)
        return folder / self.program

    def mutants(self, lines_run, seed):
        """In a seeded order in which the kinds of change take turns, since constants far outnumber the others."""
        by_kind = {}
        for file in self.files:
            source = (self.folder / file).read_bytes()
            for change in changes_to(source, lines_run[file], seed):
                name = f"{self.name}-{Path(file).stem}-{change.line}-{change.kind.split()[0]}-{change.start}"
                mutant = Mutant(name, change.kind, file, change.line, source, change.applied_to(source))
                by_kind.setdefault(change.kind, []).append(mutant)
        for mutants in by_kind.values():
            random.Random(seed).shuffle(mutants)
        constants = iter(by_kind.pop("constant", ()))
        turns = itertools.zip_longest(constants, constants, *(by_kind[kind] for kind in sorted(by_kind)))
        return [mutant for turn in turns for mutant in turn if mutant is not None]


class Mutant(NamedTuple):
    name: str
    kind: str
    file: str
    line: int
    original: bytes
    source: bytes

    @property
    def diff(self):
        lines = difflib.unified_diff(self.original.decode().splitlines(), self.source.decode().splitlines(), n=0)
        return "\n".join(list(lines)[3:])


def read_list(path):
    return [
        Program(
            (path.parent / entry["folder"]).resolve(),
            entry["program"],
            entry["side"],
            entry.get("args", []),
            entry.get("files", [entry["program"]]),
        )
        for entry in json.loads(path.read_text())
    ]


class Results:
    """A file with a line for each result, so that a run can be stopped at any time. The last for a name counts."""

    def __init__(self, path):
        self._path = path
        rows = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
        self.by_name = {row["name"]: row for row in rows}

    def add(self, **row):
        self.by_name[row["name"]] = row
        with self._path.open("a") as file:
            print(json.dumps(row), file=file)
