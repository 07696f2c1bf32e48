"""Gives the program's `set(words)` one order on every Python. From 3.11 on, one seed gives strings other hashes."""

from __future__ import annotations

import abc
import importlib.machinery
import zlib
from types import ModuleType
from typing import Any, Iterator

from .._values.framework_types import Function
from .._values.patching import intercept, wrapped
from . import callers

_MAKE_A_SET = ("copy", "union", "intersection", "difference", "symmetric_difference")
_OPERATORS = ("or", "and", "sub", "xor")


class _StandsForSet(abc.ABCMeta):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, set) if cls is WordSet else super().__instancecheck__(value)


class WordSet(set, metaclass=_StandsForSet):  # type: ignore[type-arg]
    """Its order is as arbitrary as a set's, so that a program which needs another still differs."""

    def __repr__(self) -> str:
        return repr(set(self))

    def __iter__(self) -> Iterator[Any]:
        if not _is_text(next(super().__iter__(), None)):
            return super().__iter__()
        return iter(sorted(super().__iter__(), key=lambda item: (zlib.crc32(ascii(item).encode()), ascii(item))))


def _is_text(item: object) -> bool:
    return isinstance(item, (str, bytes)) or (isinstance(item, tuple) and any(map(_is_text, item)))


def install() -> dict[str, type]:
    """For the modules that the program imports. Returns the same globals for its own."""
    for name in (*_MAKE_A_SET, *(f"__{side}{operator}__" for operator in _OPERATORS for side in ("", "r"))):
        setattr(WordSet, name, wrapped(getattr(set, name), _as_word_set))
    intercept(importlib.machinery.SourceFileLoader, "exec_module", _execute)
    return {"set": WordSet}


def _as_word_set(original: Function, *sets: Any) -> Any:
    result = original(*sets)
    return result if result is NotImplemented else WordSet(result)


def _execute(original: Function, loader: Any, module: ModuleType) -> None:
    if callers.is_the_programs(loader.path):
        vars(module).setdefault("set", WordSet)
    original(loader, module)
