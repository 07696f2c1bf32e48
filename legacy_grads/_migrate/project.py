"""Runs the rules on the files that imports link, and keeps what they say of one file true for the others."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import Any, Container, Iterator, Mapping, Sequence

from .edits import Reimport, Remove
from .exports import BoundName, Exports
from .findings import NodeFinding
from .index import Index
from .kinds import Inference
from .layout import File, companions, reached_from
from .notebook import parsed
from .own_code import OwnCode
from .program import Program
from .rules import rules_for
from .script import Script
from .spread import Forms
from .syntax import ImportedName

WORTH_A_LOOK = re.compile(
    r"keras|tensorflow|legacy_grads|total_loss|_feed_|get_updates|get_gradients|write_grads|import\s*\*"
)


def script_of(code: str, era: str | None) -> Script:
    """For a file on its own."""
    program = Program(parsed(code))
    own = OwnCode(program, {program: {program}})
    kinds = Inference(program, own)
    return Script(Index.of(program), kinds, Forms(program, kinds), own, era)


class Project:
    """One group of `layout`, with the code of each file that can be read."""

    def __init__(
        self, group: Sequence[File], codes: Mapping[Path, str], era: str | None, counter_orders: Mapping[Path, bool]
    ) -> None:
        self._imports = {file.path: file.imports for file in group}
        self._paths: dict[Program, Path] = {}
        self.scripts: dict[Path, Script] = {}  # of the files that have to do with TensorFlow, or run with such a one
        near, telling = companions(group), {path for path, code in codes.items() if WORTH_A_LOOK.search(code)}
        programs: dict[Path, Program] = {}
        for file in group:
            if file.path in codes and not telling.isdisjoint(near[file.path]):
                programs[file.path] = program = Program(
                    parsed(codes[file.path]), file.roots, next(iter(programs.values()), None)
                )
                program.exports.add(program, file)
        if not programs:
            return
        members = {paths: [x for path, x in programs.items() if path in paths] for paths in set(near.values())}
        sets = {paths: frozenset(found) for paths, found in members.items()}
        indexes = {each: Index.of(each) for each in programs.values()}
        everything = Program.joined(list(programs.values()))
        own = OwnCode(everything, {each: sets[near[path]] for path, each in programs.items()})
        kinds = Inference(everything, own)
        forms = Forms(everything, kinds)
        wholes: dict[frozenset[Path], Script] = {}
        for path, program in programs.items():
            paths = near[path]
            if len(members[paths]) > 1 and paths not in wholes:
                index = Index.joined([indexes[each] for each in members[paths]])
                wholes[paths] = Script(index, kinds, forms, own.within(sets[paths]), era)
            whole = wholes.get(paths)
            its_own = whole.own if whole else own.within(sets[paths])
            self.scripts[path] = Script(indexes[program], kinds, forms, its_own, era, whole, counter_orders.get(path))
        self._paths = {program: path for path, program in programs.items()}

    def findings(self, turns: Container[Path]) -> dict[Path, list[NodeFinding]]:
        """The rules run on the files in `turns`."""
        for script in (script for path, script in self.scripts.items() if path in turns):
            for rule in rules_for(script):
                rule(script)
        found = {path: [x for x in script.findings if script.holds(x.node)] for path, script in self.scripts.items()}
        if len(self.scripts) > 1:
            self._add_what_only_an_importer_sees(found)
        first_steps: dict[Path, list[NodeFinding]] = {path: [] for path in found}
        found = {path: [self._safe(path, each, first_steps) for each in found[path]] for path in found}
        return {path: found[path] + first_steps[path] for path in found}

    def _add_what_only_an_importer_sees(self, found: dict[Path, list[NodeFinding]]) -> None:
        """A shared file is judged beside all its programs at once, and one of them may hide the fault of another."""
        reported = {each.node for findings in found.values() for each in findings}
        for path, script in self.scripts.items():
            others = [each for each in script.findings if each.node not in reported]
            imported = reached_from(path, self._imports.__getitem__) if others else set()
            for finding in others:
                owner = self._paths[script.program.file_of(finding.node)]
                if owner in imported:
                    found[owner].append(finding._replace(message=f"With {path}: {finding.message}", edits=()))
                    reported.add(finding.node)

    def _safe(self, path: Path, finding: NodeFinding, first_steps: dict[Path, list[NodeFinding]]) -> NodeFinding:
        """The finding, less its edits if they would reach into another file, or take a name from under one."""
        script = self.scripts[path]
        nodes = (getattr(each, "node", None) or getattr(each, "statement", None) for each in finding.edits)
        if not all(map(script.holds, filter(None, nodes))):
            return finding._replace(edits=())
        exports = script.program.exports
        for bound in (bound for edit in finding.edits for bound in _unbound_by(script.program, edit)):
            if exports.is_used_elsewhere(bound):
                return finding._replace(message=f"{finding.message} Other files take {bound.name} from here.", edits=())
            if exports.importers_of(bound):
                # They import it and do not use it. Those imports go first, and this one in a later pass.
                for program, imported in _last_importers(exports, bound, {bound}):
                    edit = Reimport(imported.statement, imported.position, None)
                    first_steps[self._paths[program]].append(finding._replace(node=imported.statement, edits=[edit]))
                return finding._replace(edits=())
        return finding

    def is_needed(self, path: Path, local: str) -> bool:
        """Whether another file takes this name from the top of that one."""
        program = self.scripts[path].program
        bound = BoundName(program.top, local)
        return bool(program.exports.importers_of(bound)) or program.exports.is_used_elsewhere(bound)


def _last_importers(
    exports: Exports[Program], bound: BoundName, seen: set[BoundName]
) -> Iterator[tuple[Program, ImportedName]]:
    for program, imported in exports.importers_of(bound):
        further = BoundName(program.top, imported.local)
        if not exports.importers_of(further):
            yield program, imported
        elif further not in seen:
            yield from _last_importers(exports, further, seen | {further})


def _unbound_by(program: Program, edit: Any) -> Iterator[BoundName]:
    """The names at the top of a file that an edit takes away."""
    if isinstance(edit, Remove):
        stores = (node for node in ast.walk(edit.statement) if isinstance(getattr(node, "ctx", None), ast.Store))
        names = [each.id for each in stores if isinstance(each, ast.Name)]
        names += [imported.local for imported in program.imports if imported.statement is edit.statement]
    elif isinstance(edit, Reimport) and edit.home is None:
        names = [imported.local for imported in program.imports if imported[:2] == (edit.statement, edit.position)]
    else:
        return
    if program.scope_of(edit.statement) is program.top:
        yield from (BoundName(program.top, name) for name in names)
