"""Makes edits on a script's concrete syntax tree, which keeps every comment and space."""

from __future__ import annotations

import ast
import collections
import re
from typing import Any, Callable, Hashable, Iterable, Sequence

import libcst as cst
from libcst.helpers import get_full_name_for_node, parse_template_expression
from libcst.metadata import MetadataWrapper, PositionProvider

from .edits import AddImport, Append, CallSetter, Edit, EditCall, InputBefore, Reimport, Remove, Replace
from .excerpt import Excerpt
from .known.names import V1, name_of
from .notebook import CELL_MARK

_GONE = "__legacy_grads_removed__"
_GONE_LINE = re.compile(rf"^([ \t\f]*){_GONE}[ \t]*(?:(#[^\r\n]*)|\r?\n|\r|\Z)", re.MULTILINE)
_EMPTY = cst.Module([])
_TIGHT_EQUAL = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


class RoundTripError(Exception):
    """libcst cannot read the text, or would not write it back as it is."""


def rewritten(text: str, edits: Iterable[Edit]) -> str:
    edits = list(dict.fromkeys(edits))
    places = (getattr(each, "node", None) or getattr(each, "statement", None) for each in edits)
    excerpt = Excerpt(text, (node.lineno for node in places if node))
    return excerpt.filled(_rewritten(excerpt.text, _Rewriter(text, edits, excerpt.line_of)))


def _rewritten(text: str, rewriter: _Rewriter) -> str:
    try:
        module = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        raise RoundTripError(error.message) from error
    tail = "\r" if text.endswith("\r") and not module.code.endswith("\r") else ""  # libcst drops a last lone CR
    if module.code + tail != text:
        raise RoundTripError("its layout would change")
    code = MetadataWrapper(module, unsafe_skip_copy=True).visit(rewriter).code + tail
    return _GONE_LINE.sub(lambda found: found[1] + found[2] if found[2] else "", code).replace(_GONE, "pass")


def _inner(node: Any) -> Any:
    """What a call, an attribute or a subscript starts with, in either kind of tree."""
    kind = type(node).__name__
    return node.func if kind == "Call" else node.value if kind in ("Attribute", "Subscript") else None


def _first_part(node: Any) -> tuple[Any, int]:
    depth = 0
    while _inner(node) is not None:
        node, depth = _inner(node), depth + 1
    return node, depth


class _Rewriter(cst.CSTTransformer):
    """A node is found by where its first part starts, since Python 3.7 gives no end positions."""

    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, text: str, edits: Sequence[Edit], line_of: Callable[[int], int]) -> None:
        super().__init__()
        self._line_of = line_of
        self._lines = re.split(r"\r\n|\r|\n", text)
        self._imports = sorted(each.code for each in edits if isinstance(each, AddImport))
        self._edits: dict[Hashable, list[Any]] = collections.defaultdict(list)
        self._inputs: dict[Any, Any] = {}  # by the layer that each comes before
        for edit in edits:
            if isinstance(edit, (Remove, CallSetter, Reimport, Append)):
                self._edits[self._start(edit.statement)].append(edit)
            elif not isinstance(edit, AddImport):
                first, depth = _first_part(edit.node)
                self._edits[self._start(first), depth, getattr(first, "id", None)].append(edit)

    def _start(self, node: Any) -> tuple[int, int]:
        if isinstance(node, ast.AST):
            line = self._lines[min(node.lineno, len(self._lines)) - 1]  # type: ignore[attr-defined]
            return self._line_of(node.lineno), len(line.encode()[: node.col_offset].decode(errors="ignore"))  # type: ignore[attr-defined]
        start = self.get_metadata(PositionProvider, node).start
        return start.line, start.column

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(original_node, (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.SimpleString)):
            first, depth = _first_part(original_node)
            key = self._start(first), depth, first.value if isinstance(first, cst.Name) else None
            for edit in sorted(self._edits.get(key, ()), key=lambda each: isinstance(each, Replace)):
                before = updated_node
                if isinstance(edit, InputBefore):
                    updated_node, moved = _split_off(updated_node, edit.template)
                    self._inputs[original_node] = parse_template_expression(edit.template, **moved)
                elif isinstance(edit, EditCall) and isinstance(updated_node, cst.Call):
                    updated_node = _edited_call(updated_node, edit)
                elif isinstance(edit, Replace) and type(updated_node) is type(original_node):
                    rest, moved = _split_off(updated_node, edit.template)
                    updated_node = _filled(edit.template, rest, **moved)
                if "#" in _EMPTY.code_for_node(before) and _count_comments(updated_node) < _count_comments(before):
                    updated_node = before  # so it is listed, for a person to do
                    self._inputs.pop(original_node if isinstance(edit, InputBefore) else None, None)
            return updated_node
        if isinstance(original_node, cst.List) and original_node.elements:
            first = self._inputs.get(original_node.elements[0].value)
            added = [] if first is None else [cst.Element(first, _comma_after(updated_node))]
            return updated_node.with_changes(elements=[*added, *updated_node.elements])
        if isinstance(original_node, cst.SimpleStatementLine):
            return self._line(original_node, updated_node)
        if isinstance(original_node, cst.SimpleStatementSuite):
            return updated_node.with_changes(body=self._small_statements(original_node, updated_node))
        if isinstance(original_node, cst.IndentedBlock) and all(map(_is_gone, updated_node.body)):
            first = updated_node.body[0].with_changes(body=[cst.Pass()])
            return updated_node.with_changes(body=[first, *updated_node.body[1:]])
        return self._with_imports(updated_node) if isinstance(original_node, cst.Module) else updated_node

    def _small_statements(self, original: Any, updated: Any) -> list[Any]:
        found: list[Any] = []
        for before, after in zip(original.body, updated.body):
            edits = self._edits.get(self._start(before), [])
            appended = [code for edit in edits if isinstance(edit, Append) for code in edit.codes]
            edits = [edit for edit in edits if not isinstance(edit, Append)]
            if any(isinstance(edit, Remove) for edit in edits):
                found.append(cst.Expr(cst.Name(_GONE), after.semicolon))
            elif edits and isinstance(edits[0], CallSetter):
                target: Any = after.target if isinstance(after, cst.AugAssign) else after.targets[0].target
                call = parse_template_expression(edits[0].template, owner=target.value, value=after.value)
                found.append(cst.Expr(call, after.semicolon))
            elif _first_argument(before) in self._inputs:
                first = cst.Arg(self._inputs[_first_argument(before)])
                found += [cst.Expr(cst.Call(after.value.func.deep_clone(), [first])), after]
            else:
                found += _reimported(after, {edit.position: edit.home for edit in edits}) if edits else [after]
            found += [cst.parse_statement(code).body[0] for code in appended]  # type: ignore[index]
        return found

    def _line(self, original: cst.SimpleStatementLine, updated: cst.SimpleStatementLine) -> Any:
        first, *others = statements = self._small_statements(original, updated)
        if len(original.body) > 1 or not others:
            return updated.with_changes(body=statements)
        return cst.FlattenSentinel(
            [updated.with_changes(body=[first]), *(cst.SimpleStatementLine([x]) for x in others)]
        )

    def _with_imports(self, module: cst.Module) -> cst.Module:
        """They end the first run of imports that has TensorFlow or Keras, if nothing before that uses them."""
        if not self._imports:
            return module
        body, new = list(module.body), [cst.parse_statement(code, module.config_for_parsing) for code in self._imports]
        first = next((at for at, each in enumerate(body) if _imports_framework(each)), None)
        if first is None or any(
            _count(each, (cst.Import, cst.ImportFrom)) and not _is_import(each) for each in body[:first]
        ):
            first = int(module.get_docstring() is not None)
        while (
            first < len(body)
            and _is_import(body[first])
            and not (_starts_cell(body[first]) and _follows_import(body, first))
        ):
            first += 1
        if first == 0 and body and _starts_cell(body[0]):
            new[0] = new[0].with_changes(leading_lines=body[0].leading_lines)
            body[0] = body[0].with_changes(leading_lines=[])
        return module.with_changes(body=[*body[:first], *new, *body[first:]])


def _first_argument(statement: Any) -> Any:
    is_call = isinstance(statement, cst.Expr) and isinstance(statement.value, cst.Call) and statement.value.args
    return statement.value.args[0].value if is_call else None


def _split_off(node: cst.CSTNode, template: str) -> tuple[Any, dict[str, Any]]:
    """A call without the keywords that the template names, and their values."""
    if not isinstance(node, cst.Call):
        return node, {}
    names = [argument.keyword.value if argument.keyword else "" for argument in node.args]
    moved = {name: each.value for name, each in zip(names, node.args) if name and f"{{{name}}}" in template}
    return node.with_changes(args=_without_dropped([(x, name in moved) for name, x in zip(names, node.args)])), moved


def _comma_after(items: cst.List) -> cst.Comma:
    """A new first item gets a line of its own, if the old one had."""
    space = items.lbracket.whitespace_after
    if isinstance(space, cst.ParenthesizedWhitespace):
        return cst.Comma(whitespace_after=cst.ParenthesizedWhitespace(indent=space.indent, last_line=space.last_line))
    return cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))


def _is_gone(statement: cst.CSTNode) -> bool:
    parts = statement.body if isinstance(statement, cst.SimpleStatementLine) else [None]
    return all(getattr(getattr(part, "value", None), "value", None) == _GONE for part in parts)


def _is_import(statement: cst.CSTNode) -> bool:
    parts = statement.body if isinstance(statement, cst.SimpleStatementLine) else [None]
    return all(isinstance(part, (cst.Import, cst.ImportFrom)) for part in parts)


def _follows_import(body: list[Any], position: int) -> bool:
    return position > 0 and _is_import(body[position - 1])


def _imports_framework(statement: Any) -> bool:
    if not _is_import(statement):
        return False
    small = statement.body[0]
    modules = [small.module] if isinstance(small, cst.ImportFrom) else [name.name for name in small.names]
    return any(name_of(get_full_name_for_node(module) or "").is_framework for module in modules if module)


def _starts_cell(statement: Any) -> bool:
    return any(line.comment and CELL_MARK in line.comment.value for line in statement.leading_lines)


def _filled(template: str, node: Any, **others: Any) -> Any:
    parts: dict[str, Callable[[], Any]] = {
        "self": lambda: node.with_changes(lpar=[], rpar=[]) if isinstance(node, _ATOMS) else node,
        "value": lambda: node.value,
        "receiver": lambda: node.func.value,
        "only": lambda: node.elements[0].value,
    }
    given = {name: part() for name, part in parts.items() if f"{{{name}}}" in template}
    given.update({name: value for name, value in others.items() if f"{{{name}}}" in template})
    if " ({self})" in template:  # libcst would drop these brackets along with the placeholder
        given["self"] = node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    made = parse_template_expression(template, **given)
    return made.with_changes(lpar=node.lpar, rpar=node.rpar) if isinstance(node, _ATOMS) and node.lpar else made


_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.SimpleString)


def _edited_call(call: cst.Call, edit: EditCall) -> cst.Call:
    by_position = {f"at{at}": each.value for at, each in enumerate(call.args) if each.keyword is None}
    args = []
    for position, arg in enumerate(call.args):
        key = position if arg.keyword is None else arg.keyword.value
        if key in edit.values:
            arg = arg.with_changes(value=_filled(edit.values[key], arg.value, **by_position))
        if key in edit.keywords:
            arg = arg.with_changes(
                keyword=cst.Name(edit.keywords[key]), equal=arg.equal if arg.keyword else _TIGHT_EQUAL
            )
        args.append((arg, key in edit.dropped))
    kept = _without_dropped(args)
    for name, code in edit.added.items():
        kept = _appended(kept, cst.Arg(parse_template_expression(code), cst.Name(name), _TIGHT_EQUAL))
    if edit.first is not None:
        kept = [cst.Arg(_filled(edit.first, call.with_changes(lpar=[], rpar=[]))), *kept]
    return call.with_changes(func=cst.parse_expression(edit.function) if edit.function else call.func, args=kept)


def _count_comments(node: cst.CSTNode) -> int:
    return _count(node, (cst.Comment,))


def _count(node: cst.CSTNode, kinds: tuple[type, ...]) -> int:
    """libcst.matchers could do it, but takes half a second to import."""
    return isinstance(node, kinds) + sum(_count(child, kinds) for child in node.children)


def _has_comment(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.CSTNode) and _count_comments(node) > 0


def _without_dropped(items: Sequence[tuple[Any, bool]]) -> list[Any]:
    """The one before takes over what followed a dropped item, where that ends the list or holds a comment."""
    kept: list[Any] = []
    for position, (item, is_dropped) in enumerate(items):
        ending = {name: getattr(item, name) for name in ("comma", "whitespace_after_arg") if hasattr(item, name)}
        is_needed = position == len(items) - 1 or any(map(_has_comment, ending.values()))
        if not is_dropped:
            kept.append(item)
        elif kept and is_needed:
            kept[-1] = _followed_by(kept[-1], ending)
    return kept


def _followed_by(item: Any, ending: dict[str, Any]) -> Any:
    if not _has_comment(item.comma):
        return item.with_changes(**ending)
    after = getattr(ending["comma"], "whitespace_after", None) or ending.get("whitespace_after_arg")
    if isinstance(after, cst.ParenthesizedWhitespace):
        own = item.comma.whitespace_after
        moved = []
        if _has_comment(after.first_line):
            moved.append(cst.EmptyLine(whitespace=own.last_line, comment=after.first_line.comment))
        own = own.with_changes(empty_lines=[*own.empty_lines, *moved, *after.empty_lines], last_line=after.last_line)
        return item.with_changes(comma=item.comma.with_changes(whitespace_after=own))
    return item


def _appended(args: list[Any], new: cst.Arg) -> list[Any]:
    if not args:
        return [new]
    last = args[-1]
    new = new.with_changes(comma=last.comma, whitespace_after_arg=last.whitespace_after_arg)
    return [
        *args[:-1],
        last.with_changes(comma=cst.MaybeSentinel.DEFAULT, whitespace_after_arg=cst.SimpleWhitespace("")),
        new,
    ]


def _reimported(statement: Any, homes: dict[int, str | None]) -> list[Any]:
    """One statement for each module, with the names that stay in the first."""
    if isinstance(statement.names, cst.ImportStar):
        return [statement.with_changes(module=cst.parse_expression(homes[0] or ""))]
    moved: dict[str, list[str]] = {}
    for position, home in sorted(homes.items()):
        alias = statement.names[position]
        local = alias.evaluated_alias or alias.evaluated_name
        module, _, name = (home or "").rpartition(".")
        if "." in local:  # `import keras.layers.core` binds the root
            moved.setdefault("", []).extend(
                [home] if home and home.startswith(local.partition(".")[0]) else [local.partition(".")[0]]
            )
        elif home == V1 and isinstance(statement, cst.Import):
            moved.setdefault("", []).append(f"{home} as {local}")
        elif home is not None:
            moved.setdefault(module, []).append(name if name == local else f"{name} as {local}")
    if isinstance(statement, cst.ImportFrom) and len(homes) == len(statement.names) and len(moved) == 1:
        ((module, names),) = moved.items()
        if module and names == [
            _EMPTY.code_for_node(x.with_changes(comma=cst.MaybeSentinel.DEFAULT)) for x in statement.names
        ]:
            return [statement.with_changes(module=cst.parse_expression(module))]
    kept = _without_dropped([(alias, position in homes) for position, alias in enumerate(statement.names)])
    codes = [f"{f'from {module} ' if module else ''}import {', '.join(names)}" for module, names in moved.items()]
    found = [statement.with_changes(names=kept, semicolon=cst.MaybeSentinel.DEFAULT)] if kept else []
    found += [cst.parse_statement(code).body[0] for code in codes]  # type: ignore[index]
    return found or [cst.Expr(cst.Name(_GONE))]
