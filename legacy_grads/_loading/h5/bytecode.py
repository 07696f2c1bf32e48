"""Reads the marshalled function of a Lambda layer without handing it to the interpreter.

A file does not say which Python wrote it, and `marshal.loads` can crash on the code of another. So the bytes are
parsed here, and count as this Python's only if layout, line table and instructions all fit it.
"""

from __future__ import annotations

import base64
import binascii
import dis
import io
import opcode
import struct
import sys
from typing import Any, NamedTuple

_PYTHON = sys.version_info[:2]
_LAST_INSTRUCTIONS = ("RETURN_VALUE", "RETURN_CONST", "RERAISE", "RAISE_VARARGS", "JUMP_ABSOLUTE", "JUMP_BACKWARD")
_FIXED_SIZES = {"i": 4, "I": 8, "g": 8, "y": 16, "N": 0, "T": 0, "F": 0, ".": 0, "S": 0}


class _Layout(NamedTuple):
    numbers: int  # fields before the instructions
    objects: int  # fields from the instructions to the first line number
    name: int  # the position of the function's name among them
    tables: int  # fields after the line number


_UP_TO_2_7, _UP_TO_3_7, _UP_TO_3_10 = (_Layout(numbers, 8, 7, 1) for numbers in (4, 5, 6))
_FROM_3_11 = _Layout(5, 8, 6, 2)
_OWN_LAYOUT = _UP_TO_3_7 if _PYTHON < (3, 8) else _UP_TO_3_10 if _PYTHON < (3, 11) else _FROM_3_11


class Bytecode(NamedTuple):
    raw: bytes
    name: str | None  # None if the bytes cannot be read
    is_this_pythons: bool


class _Code(NamedTuple):
    name: bytes
    instructions: bytes
    lines: bytes


def examine(text: str) -> Bytecode:
    try:
        raw = base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):  # Keras before 2.1 wrote the bytes as they are
        raw = text.encode("raw_unicode_escape")
    for layout in (_UP_TO_3_7, _UP_TO_3_10, _FROM_3_11, _UP_TO_2_7):
        reader = _Reader(raw, layout)
        try:
            code = reader.whole()
            return Bytecode(raw, code.name.decode(), layout == _OWN_LAYOUT and all(map(_fits, reader.codes)))
        except (ValueError, IndexError, struct.error, RecursionError):
            continue
    return Bytecode(raw, None, False)


class _Reader:
    """Gives strings as bytes, containers as lists, code as `_Code`, and None for every other value."""

    def __init__(self, raw: bytes, layout: _Layout) -> None:
        self.codes: list[_Code] = []
        self._stream, self._layout = io.BytesIO(raw), layout
        self._remembered: list[Any] = []
        self._interned: list[bytes] = []

    def whole(self) -> _Code:
        value = self._object()
        if not isinstance(value, _Code) or self._stream.read(1):
            raise ValueError("not one code object")
        return value

    def _take(self, count: int) -> bytes:
        data = self._stream.read(count)
        if len(data) != count:
            raise ValueError("cut short")
        return data

    def _number(self) -> int:
        return struct.unpack("<i", self._take(4))[0]

    def _object(self) -> Any:
        tag, slot = self._take(1)[0], len(self._remembered)
        if tag < 128:
            return self._value(chr(tag))
        self._remembered.append(None)
        self._remembered[slot] = self._value(chr(tag - 128))
        return self._remembered[slot]

    def _value(self, kind: str) -> Any:
        if kind in "stuaAzZ":
            text = self._take(self._take(1)[0] if kind in "zZ" else self._number())
            if kind == "t":
                self._interned.append(text)
            return text
        if kind in "()[<>:":
            count = 3 if kind == ":" else self._take(1)[0] if kind == ")" else self._number()
            return [self._object() for _ in range(count)]
        if kind in "rR":
            return (self._remembered if kind == "r" else self._interned)[self._number()]
        if kind == "c":
            return self._code()
        if kind != "l" and kind not in _FIXED_SIZES:
            raise ValueError("unknown type")
        self._take(2 * abs(self._number()) if kind == "l" else _FIXED_SIZES[kind])
        return None

    def _code(self) -> _Code:
        self._take(4 * self._layout.numbers)
        fields = [self._object() for _ in range(self._layout.objects)]
        self._number()
        tables = [self._object() for _ in range(self._layout.tables)]
        code = _Code(fields[self._layout.name], fields[0], tables[0])
        if not all(isinstance(part, bytes) for part in code) or not isinstance(fields[1], list):
            raise ValueError("another layout")
        self.codes.append(code)
        return code


def _fits(code: _Code) -> bool:
    # Only in Python 3.10 does a table of pairs span the whole code. Its jumps count differently from 3.9's.
    spans_the_code = sum(code.lines[::2]) == len(code.instructions)
    if len(code.instructions) % 2 or (_PYTHON < (3, 11) and spans_the_code != (_PYTHON == (3, 10))):
        return False
    operations, arguments = code.instructions[::2], code.instructions[1::2]
    names, position = [], 0
    while position < len(operations):
        name = dis.opname[operations[position]]
        end = position + 1 + _cache_size(operations[position])
        if name.startswith(("<", "CACHE", "INSTRUMENTED")) or end > len(operations):
            return False
        if any(operations[position + 1 : end]):
            return False
        if name == "COMPARE_OP" and _PYTHON < (3, 12) and arguments[position] >= len(dis.cmp_op):
            return False
        names.append(name)
        position = end
    return bool(names) and names[-1].startswith(_LAST_INSTRUCTIONS) and (_PYTHON < (3, 11) or "RESUME" in names)


def _cache_size(operation: int) -> int:
    """From Python 3.11 on, blank words follow some instructions, and each version has its own counts."""
    sizes = getattr(opcode, "_inline_cache_entries", {})
    return sizes.get(dis.opname[operation], 0) if isinstance(sizes, dict) else sizes[operation]
