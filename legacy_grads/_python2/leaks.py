"""In Python 2 the variable of a list comprehension outlived it. Code that relies on that is refused."""

from __future__ import annotations

import ast
from typing import Any, Iterator

from ..errors import FileError

_OWN_SCOPES = (ast.FunctionDef, ast.ClassDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def refuse(tree: ast.AST, path: str) -> None:
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.FunctionDef)):
            _follow(node.body, {}, path)


def _follow(block: list[Any], leaked: dict[str, int], path: str) -> None:
    """`leaked` has the line of the comprehension that last bound each name, whichever branches were taken."""
    for statement in block:
        for node in _in_order(statement):
            if isinstance(node, ast.ListComp):
                leaked.update(dict.fromkeys(_variables_of(node), node.lineno))
            elif isinstance(node.ctx, ast.Load) and node.id in leaked:
                raise FileError(
                    f"{path}:{node.lineno} reads {node.id}, which in Python 2 the list comprehension of line "
                    f"{leaked[node.id]} had set. Python 3 keeps that variable inside. Rename it there, or write a loop."
                )
            else:
                leaked.pop(node.id, None)
        if isinstance(statement, _OWN_SCOPES):
            leaked.pop(statement.name, None)  # type: ignore[union-attr]
            continue
        branches = [getattr(statement, field, []) for field in ("body", "orelse", "finalbody")]
        after = []
        for branch in filter(None, branches):
            after.append(dict(leaked))
            _follow(branch, after[-1], path)
        for name in [name for name in leaked if any(name not in each for each in after)]:
            del leaked[name]


def _in_order(node: Any, hidden: frozenset[str] = frozenset()) -> Iterator[Any]:
    """The names and list comprehensions of one statement, without its blocks, roughly as they are evaluated."""
    if isinstance(node, ast.Name):
        if node.id not in hidden:
            yield node
    elif not isinstance(node, _OWN_SCOPES):
        is_comprehension = isinstance(node, _COMPREHENSIONS)
        children = [each for each in ast.iter_child_nodes(node) if not isinstance(each, (ast.stmt, ast.ExceptHandler))]
        for child in reversed(children) if isinstance(node, (ast.Assign, ast.For)) else children:
            yield from _in_order(child, hidden | _variables_of(node) if is_comprehension else hidden)
        if isinstance(node, ast.ListComp) and not hidden:
            yield node


def _variables_of(node: Any) -> frozenset[str]:
    return frozenset(x.id for loop in node.generators for x in ast.walk(loop.target) if isinstance(x, ast.Name))
