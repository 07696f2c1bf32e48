"""Rewrites what Python 3 would run with another meaning, in a tree of fissix, to calls of `legacy_grads.python2`."""

from __future__ import annotations

import re
from typing import Any

from fissix.fixer_util import find_indentation, syms, token
from fissix.pytree import Leaf

_HOME = "legacy_grads.python2"
_GONE = """basestring cmp file intern long raw_input reduce reload StandardError unichr unicode xrange"""
_CHANGED = ("filter", "input", "map", "open", "range", "round", "sorted", "zip")
_PICKLE = ("dump", "load", "loads")
_OF_MODULES = {
    "cPickle": _PICKLE,
    "itertools": ("ifilter", "ifilterfalse", "imap", "izip", "izip_longest"),
    "math": ("ceil", "floor"),
    "numpy": ("divide",),
    "pickle": _PICKLE,
    "random": ("Random", "choice", "randint", "randrange", "sample", "shuffle"),
    "string": ("letters", "lowercase", "uppercase"),
    "sys": ("maxint", "setdefaultencoding"),
}
_CONSUMERS = ("all", "any", "dict", "enumerate", "len", "list", "max", "min", "set", "sorted", "sum", "tuple", "zip")
_LOOPS = (syms.for_stmt, syms.comp_for, getattr(syms, "old_comp_for", None))


def keep(tree: Any) -> list[str]:
    """Changes the tree in place. Returns the imports that it now needs."""
    builtins, modules = _builtins_in(tree), _modules_in(tree)
    own_methods = set(re.findall(r"\bdef (\w+)", str(tree)))
    may_be_none = set(re.findall(r"(\w+)\s*=\s*None\b", str(tree)))
    for node in list(tree.post_order()):
        if node.type == token.STRING:
            _keep_string(node, "unicode_literals" in tree.future_features)
        elif node.type in (syms.term, syms.expr_stmt) and "division" not in tree.future_features:
            _keep_division(node)
        elif node.type == syms.comparison:
            _keep_order(node, may_be_none)
        elif node.type == syms.power:
            _keep_functions(node, modules)
            _keep_methods(node, own_methods)
        elif node.type == syms.import_from:
            _keep_imports(node)
        elif node.type == syms.classdef:
            _keep_class(node)
    imports = ["from legacy_grads import python2"] if "python2." in str(tree).replace(_HOME, "") else []
    return [*imports, f"from {_HOME} import {', '.join(builtins)}"] if builtins else imports


def _code(text: str, prefix: str = "") -> Any:
    """A leaf that holds any code."""
    return Leaf(token.NAME, text, prefix=prefix)


def _text(*nodes: Any) -> str:
    return "".join(map(str, nodes))[len(nodes[0].prefix) :]


def _replace(nodes: list[Any], text: str) -> None:
    first, *others = list(nodes)
    for node in others:
        node.remove()
    first.replace(_code(text, first.prefix))


def _is_only_read_through(node: Any, loops: tuple[Any, ...] = _LOOPS) -> bool:
    """Whether a list and an iterator are alike at this place."""
    parent, before = node.parent, node.prev_sibling
    if parent.type in (*loops, syms.comparison) and str(before).strip() in ("in", "not in"):
        return True
    call = parent.parent
    return parent.type == syms.trailer and str(before) == "(" and _text(call.children[0]) in _CONSUMERS


def _builtins_in(tree: Any) -> list[str]:
    """The names to import. Whatever the file binds itself hides them, as it hid those of Python 2."""
    uses: dict[str, list[Any]] = {}
    for leaf in tree.leaves():
        is_keyword = leaf.parent.type == syms.argument and str(leaf.next_sibling).strip() == "="
        if leaf.type == token.NAME and str(leaf.prev_sibling).strip() != "." and not is_keyword:
            uses.setdefault(leaf.value, []).append(leaf)
    needed = {name for name in (*_GONE.split(), *_CHANGED) if any(map(_needs_old, uses.get(name, ())))}
    is_plain = all(_is_called(leaf) for leaf in (*uses.get("range", ()), *uses.get("xrange", ())))
    if is_plain and "range" not in needed:
        for leaf in uses.get("xrange", ()):
            leaf.value = "range"
        needed.discard("xrange")
    return sorted(needed)


def _is_called(leaf: Any) -> bool:
    return leaf.parent.type == syms.power and str(leaf.next_sibling).strip().startswith("(")


def _needs_old(leaf: Any) -> bool:
    if not _is_called(leaf):
        return leaf.value not in ("file", "filter", "input", "range", "sorted")  # more likely variables
    call = leaf.parent
    if leaf.value == "range":
        return len(call.children) > 2 or not _is_only_read_through(call)
    if leaf.value == "sorted":
        arguments = call.children[1].children[1]
        return arguments.type == syms.arglist and any(
            not re.match(r"(key|reverse)\s*=", _text(each)) for each in arguments.children[2::2]
        )
    return True


def _keep_string(leaf: Any, is_unicode: bool) -> None:
    kind = re.match(r"\w*", leaf.value)[0].lower()  # type: ignore[index]
    if kind == "ur":
        body = re.sub(r"\\u([\da-fA-F]{4})|\\.", lambda x: chr(int(x[1], 16)) if x[1] else x[0], leaf.value[2:])
        leaf.value = f"r{body}"
    elif not kind and not is_unicode:
        leaf.value = re.sub(r"\\.", lambda x: f"\\{x[0]}" if x[0][1] in "uUN" else x[0], leaf.value)


def _is_float(node: Any) -> bool:
    is_literal = node.type == token.NUMBER and re.fullmatch(r"[\d.]*[.eE][-+\deE]*", node.value)
    return bool(is_literal) or (
        node.type == syms.power and len(node.children) == 2 and _text(node).startswith("float(")
    )


def _keep_division(node: Any) -> None:
    parts = node.children
    if parts[1].type == token.SLASHEQUAL and not _is_float(parts[2]):
        _replace(parts[1:], f"= python2.idiv({_text(parts[0])}, {_text(parts[2])})")
    at = 1
    while node.type == syms.term and at < len(node.children):
        *left, sign, right = parts = node.children[: at + 2]
        if sign.type == token.SLASH and not any(map(_is_float, parts)):
            gap = "".join(each.prefix for each in (sign, right) if "\n" in each.prefix)
            _replace(parts, f"python2.div({_text(*left)},{gap or ' '}{_text(right)})")
            at = 1
        else:
            at += 2


def _keep_order(node: Any, may_be_none: set[str]) -> None:
    if len(node.children) == 3 and _text(node.children[1]) in ("<", ">", "<=", ">="):
        for operand in node.children[::2]:
            if _text(operand).rpartition(".")[2] in may_be_none:
                _replace([operand], f"python2.ordered({_text(operand)})")


def _modules_in(tree: Any) -> dict[str, str]:
    """The module that each name stands for."""
    found = {}
    for node in tree.pre_order():
        if node.type == syms.import_name or (node.type == syms.import_from and "six.moves" in str(node)):
            for module, alias in re.findall(
                r"([\w.]+)(?:\s+as\s+(\w+))?", _text(*node.children).partition("import")[2]
            ):
                found[alias or module] = module
    return found


def _keep_functions(node: Any, modules: dict[str, str]) -> None:
    owner, name = (_text(each).lstrip(".") for each in node.children[:2])
    is_in_int = node.parent.type == syms.trailer and _text(node.parent.parent.children[0]) == "int"
    if name in _OF_MODULES.get(modules.get(owner, ""), ()) and not (is_in_int and modules[owner] == "math"):
        _replace(node.children[:2], f"python2.{name}")


def _keep_imports(node: Any) -> None:
    module, _, names = _text(*node.children[1:]).partition(" import")
    changed = _OF_MODULES.get(module, ())
    if names.strip() == "*":
        moved, kept = list(changed), ["*"]
    else:
        every = re.findall(r"\w+(?:\s+as\s+\w+)?", re.sub("#.*", "", names))
        moved = [each for each in every if each.split()[0] in changed]
        kept = [each for each in every if each not in moved]
    if moved:
        statements = [f"from {home} import {', '.join(x)}" for home, x in ((module, kept), (_HOME, moved)) if x]
        _replace([node], "; ".join(statements) + "\n" * names.count("\n"))


def _keep_methods(node: Any, own_methods: set[str]) -> None:
    at = 1
    while at + 1 < len(node.children):
        parts = node.children
        owner, name, call = _text(*parts[:at]), _text(parts[at]).lstrip("."), _text(parts[at + 1])
        is_last, new = at + 2 == len(parts), None
        if re.fullmatch("(iter|view)(keys|values|items)", name) and call == "()" and name not in own_methods:
            new = f"{owner}.{name[4:]}()"
            new = new if name[0] == "v" or (is_last and _is_only_read_through(node)) else f"iter({new})"
        elif name in ("keys", "values", "items") and call == "()":
            # A loop may change the dict, and a comprehension hardly does.
            new = None if is_last and _is_only_read_through(node, _LOOPS[1:]) else f"python2.listed({owner}.{name}())"
        elif name == "next" and call == "()" and not owner.startswith("super("):
            new = f"python2.advance({owner})"
        elif name == "decode" and re.match(r"\((\)|(encoding=)?u?['\"])", call):
            new = f"python2.decode({owner}{'' if call == '()' else ', '}{call[1:]}"
        elif name == "encode" and re.match(r"\((encoding=)?u?['\"]utf[-_]?8", call, re.IGNORECASE):
            new = f"python2.encode({owner}, {call[1:]}"
        elif name == "sort" and re.match(r"\(\s*(cmp\b|lambda\b|\w*(cmp|compar))", call):
            new = f"python2.sort({owner}, {call[1:]}"
        if new is None:
            at += 1
        else:
            _replace(parts[: at + 2], new)
            at = 1


def _keep_class(node: Any) -> None:
    methods = {each.children[1].value for each in node.children[-1].children if each.type == syms.funcdef}
    if methods & {"next", "__cmp__"} or ("__eq__" in methods and "__hash__" not in methods):
        keyword = node.children[0]
        indent = find_indentation(node)
        keyword.value = f"@python2.old_class\n{indent}class"
