"""A finding at its place in a file, as the commands show it."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Any, Iterable, NamedTuple, Sequence

from .edits import Edit
from .findings import NodeFinding, Rule, Severity
from .script import Script
from .syntax import COMPREHENSIONS


class LocatedFinding(NamedTuple):
    path: Path
    line: int  # of the module; `placed` gives that within a notebook's cell
    column: int
    rule: Rule
    message: str
    is_rewritable: bool = False
    edits: Sequence[Edit] = ()
    cell: int | None = None
    severity: Severity = Severity.UNKNOWN
    is_common: bool = False
    subject: str = ""  # the name that it is about, to sum up by
    change: str | None = None  # its id in the catalogue
    run_at: tuple[int, bool] | None = None  # the line whose run shows that it ran, and whether that is in a lambda
    is_supplied: bool = False  # by the stopgap

    @property
    def is_summed_up(self) -> bool:
        return self.severity is Severity.UNKNOWN and self.rule is not Rule.UNREADABLE and bool(self.subject)

    @property
    def guide(self) -> str:
        """The page that explains it. No one page of the migration guide covers every change, so each has its entry."""
        return f"docs/changes.md#{self.change}" if self.change else self.rule.page

    def __str__(self) -> str:
        cell = "" if self.cell is None else f"cell {self.cell}: "
        how = "rewritable" if self.is_rewritable else "manual"
        return (
            f"{self.path}:{self.line}:{self.column}: {self.rule.id} [{how}] {cell}{self.message} "
            f"[{self.severity.value}] See {self.guide}"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "file": str(self.path),
            "cell": self.cell,
            "line": self.line,
            "column": self.column,
            "rule": self.rule.id,
            "severity": self.severity.value,
            "rewritable": self.is_rewritable,
            "message": self.message,
            "guide": self.guide,
        }


def with_lines(findings: Iterable[LocatedFinding]) -> list[tuple[LocatedFinding, list[int]]]:
    """The first of each finding that repeats in a file or a cell, with the lines of them all."""
    repeats: dict[Any, list[LocatedFinding]] = {}
    for each in findings:
        key = each.path, each.cell, each.rule, each.severity, each.message, each.is_rewritable
        repeats.setdefault(key, []).append(each)
    return [(group[0], sorted({each.line for each in group})) for group in repeats.values()]


def located(path: Path, script: Script, finding: NodeFinding, lines: list[str]) -> LocatedFinding:
    node: Any = finding.node
    line = min(node.lineno, len(lines))
    column = len(lines[line - 1].encode()[: max(node.col_offset, 0)].decode(errors="ignore")) + 1
    is_unknown = finding.severity is Severity.UNKNOWN
    return LocatedFinding(
        path,
        line,
        column,
        finding.rule,
        finding.message,
        bool(finding.edits),
        finding.edits,
        severity=finding.severity,
        is_common=finding.is_common,
        subject=_subject(script, node),
        change=finding.change and finding.change.id,
        run_at=_run_at(script, node, lines) if is_unknown else None,
    )


def _subject(script: Script, node: ast.AST) -> str:
    if script.name(node).path:
        return script.name(node).path
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return f"import {getattr(node, 'module', None) or node.names[0].name}"
    if isinstance(node, (ast.ClassDef, ast.FunctionDef)):
        return node.name
    named = node.func if isinstance(node, ast.Call) else node
    if isinstance(named, ast.Attribute):
        return f".{named.attr}"
    if isinstance(named, ast.Name):
        return named.id
    around = next((each for each in script.program.ancestors(node) if isinstance(each, (ast.Call, ast.stmt))), None)
    return _subject(script, around) if isinstance(around, ast.Call) else "other code"


def _run_at(script: Script, node: Any, lines: list[str]) -> tuple[int, bool] | None:
    """The line whose run shows that the node ran, and whether in a lambda. None if Python may pass over the node."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return None  # to define it is not to run it
    child = node
    for parent in script.program.ancestors(node):
        if isinstance(parent, ast.Lambda) and child is parent.body:
            others = (each for each in ast.walk(script.program.statement_of(parent)) if isinstance(each, ast.Lambda))
            return (node.lineno, True) if sum(each.lineno <= node.lineno for each in others) == 1 else None
        if isinstance(child, ast.stmt):
            is_first_on_its_line = not lines[child.lineno - 1].encode()[: child.col_offset].strip()  # not `if a: f()`
            return (node.lineno, False) if is_first_on_its_line else None
        if _may_skip(parent, child):
            return None
        child = parent
    return None


def _may_skip(parent: ast.AST, child: ast.AST) -> bool:
    if isinstance(parent, ast.IfExp):
        return child is not parent.test
    if isinstance(parent, ast.BoolOp):
        return child is not parent.values[0]
    if isinstance(parent, ast.comprehension):
        return child is not parent.iter
    if isinstance(parent, COMPREHENSIONS):
        return child is not parent.generators[0]
    return isinstance(parent, ast.Assert) and child is parent.msg
