"""What a function's code reads from outside itself."""

from __future__ import annotations

import dis
import functools
import types
from typing import NamedTuple

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_CELL_LOADS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")


class NameRead(NamedTuple):
    """`tf.math.log` is the name `tf`, with the attributes `math` and `log`."""

    is_global: bool
    name: str
    attributes: tuple[str, ...]


class CodeUses(NamedTuple):
    reads: tuple[NameRead, ...]
    imports: tuple[str, ...]
    names: frozenset[str]  # of every global and attribute
    strings: frozenset[str]  # which `getattr` could take for names


@functools.lru_cache(maxsize=4096)
def uses_of(function_code: types.CodeType) -> CodeUses:
    """The names, imports and strings that a function's code uses, with those of the functions inside it."""
    codes = [function_code]
    reads: list[NameRead] = []
    imports = []
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
        is_in_chain = False
        for step in dis.get_instructions(code):
            if step.opname in _GLOBAL_LOADS or (
                step.opname in _CELL_LOADS and step.argval in function_code.co_freevars
            ):
                reads.append(NameRead(step.opname in _GLOBAL_LOADS, step.argval, ()))
                is_in_chain = True
            elif is_in_chain and step.opname in _ATTRIBUTE_LOADS:
                reads[-1] = reads[-1]._replace(attributes=(*reads[-1].attributes, step.argval))
            elif step.opname != "EXTENDED_ARG":
                is_in_chain = False
            if step.opname == "IMPORT_NAME":
                imports.append(step.argval)
    names = frozenset(name for code in codes for name in code.co_names)
    strings = frozenset(each for code in codes for each in code.co_consts if isinstance(each, str))
    return CodeUses(tuple(dict.fromkeys(reads)), tuple(imports), names, strings)
