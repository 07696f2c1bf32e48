"""Changes to a script, said in terms of its `ast`. `rewriter` makes them on the concrete tree."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Mapping, Sequence, Union

Key = Union[int, str]  # an argument, by position or by keyword


@dataclass(frozen=True, eq=False)
class Replace:
    """In the template, {self} is the node, {value} what stands before its dot, and {receiver} that of a method.

    A keyword of a call that the template names, as in {weights}, is taken out of the call.
    """

    node: ast.expr
    template: str


@dataclass(frozen=True, eq=False)
class EditCall:
    """A value's template has {self} for the argument, {only} for its one element, and {at1} for a position."""

    node: ast.Call
    function: str | None = None
    first: str | None = None  # a template for a new first argument
    keywords: Mapping[Key, str] = field(default_factory=dict)
    values: Mapping[Key, str] = field(default_factory=dict)
    dropped: Sequence[Key] = ()
    added: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Remove:
    """Its comments stay."""

    statement: ast.stmt


@dataclass(frozen=True)
class CallSetter:
    """`owner.name = value`, or `+=`, becomes a call. Its template has {owner} and {value}."""

    statement: ast.stmt
    template: str


@dataclass(frozen=True, eq=False)
class InputBefore:
    """Some keywords of a layer become an Input before it, in a list or in an `add`. The template names them."""

    node: ast.Call
    template: str


@dataclass(frozen=True)
class Reimport:
    """One name of an import statement comes from elsewhere; from nowhere if `home` is None."""

    statement: ast.stmt
    position: int
    home: str | None


@dataclass(frozen=True)
class Append:
    """Simple statements, straight after this one."""

    statement: ast.stmt
    codes: tuple[str, ...]


@dataclass(frozen=True)
class AddImport:
    code: str


Edit = Union[Replace, EditCall, Remove, CallSetter, InputBefore, Reimport, Append, AddImport]
